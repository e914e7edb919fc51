"""`evaluate`: finds or starts the run for a model, method and benchmark, and finishes it."""

import shutil
import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from medbench_utils.benchmarks import ensure_images, load_benchmark, make_benchmark
from medbench_utils.errors import InputError
from medbench_utils.methods import METHODS, Method, MethodLike, load_method
from medbench_utils.models import ModelLike, load_model
from medbench_utils.runner.blocking import run_blocking
from medbench_utils.runner.progress import progress_bar
from medbench_utils.runner.session import Plan, Session
from medbench_utils.store import Run, new_manifest, open_run
from medbench_utils.store.run import JOURNAL, MANIFEST, ask_for, run_path, write_manifest
from medbench_utils.store.saving import locked, unwritable
from medbench_utils.types import Benchmark, Question, Request

QuestionsLike = str | Path | Iterable[Question]
DEFAULTS = {name: getattr(Request(()), name) for name in ("temperature", "max_tokens", "seed")}


def evaluate(
    questions: QuestionsLike,
    model: ModelLike,
    method: MethodLike = "cot-two-turn",
    *,
    base_url: str | Sequence[str] | None = None,
    limit: int | None = None,
    ids: Iterable[str] | None = None,
    repeats: int = 1,
    temperature: float | None = None,
    max_tokens: int | None = None,
    seed: int | None = None,
    label: str | None = None,
    model_options: Mapping[str, Any] | None = None,
    method_options: Mapping[str, Any] | None = None,
    concurrency: int = 8,
    retries: int = 4,
    progress: bool = True,
) -> Run:
    """Puts the questions to the model and saves every reply. The same call resumes.

    `temperature`, `max_tokens` and `seed` default to the method's own. The run that is returned
    covers the questions of this call, even when its folder holds more.
    """
    _check_numbers(1, limit=limit, repeats=repeats, concurrency=concurrency, max_tokens=max_tokens)
    _check_numbers(0, retries=retries, seed=seed)
    if temperature is not None and not (isinstance(temperature, int | float) and temperature >= 0):
        raise InputError(f"temperature must be a number from 0, not {temperature!r}.")
    benchmark = as_benchmark(questions)
    benchmark = (benchmark if ids is None else benchmark.select(ids))[:limit]
    loaded = load_model(model, label=label, **{"base_url": base_url, **(model_options or {})})
    chosen = load_method(method, **(method_options or {}))
    given = {"temperature": temperature, "max_tokens": max_tokens, "seed": seed}
    settings = method_settings(chosen, given)
    manifest = new_manifest(
        benchmark,
        model=label or loaded.name,
        method=chosen.name,
        protocol=_protocol(chosen, settings),
        identity=run_identity(loaded.identity, chosen, settings),
    )
    plan = Plan(benchmark, repeats, loaded, chosen, settings, concurrency, retries)
    return execute(manifest, plan, progress=progress, relabel=label is not None)


def as_benchmark(questions: QuestionsLike) -> Benchmark:
    if isinstance(questions, str | Path):
        return load_benchmark(questions)
    return questions if isinstance(questions, Benchmark) else make_benchmark("custom", questions)


def method_settings(method: Method, given: Mapping[str, Any]) -> dict[str, Any]:
    settings = {**DEFAULTS, **method.settings, **{k: v for k, v in given.items() if v is not None}}
    if settings["temperature"] is not None and float(settings["temperature"]).is_integer():
        settings["temperature"] = int(settings["temperature"])  # 0 and 0.0 are one run
    return settings


def run_identity(
    model: Mapping[str, Any], method: Method, settings: Mapping[str, Any]
) -> dict[str, Any]:
    described = {"name": method.name, "parameters": method.parameters, "prompts": method.prompts}
    return {"model": model, "method": described, "settings": settings}


def _protocol(method: Method, settings: Mapping[str, Any]) -> str:
    """The method and each departure from its defaults. Scores compare only within one protocol."""
    usual = {**DEFAULTS, **method.settings, "seed": settings["seed"]}
    changed = {name: value for name, value in settings.items() if value != usual[name]}
    if method.name in METHODS:
        standard = METHODS[method.name].__kwdefaults__ or {}
        changed |= {k: v for k, v in method.parameters.items() if standard.get(k, v) != v}
    details = ", ".join(f"{name}={value}" for name, value in changed.items())
    return f"{method.name} ({details})" if details else method.name


def _check_numbers(least: int, **numbers: int | None) -> None:
    for name, value in numbers.items():
        if value is not None and (not isinstance(value, int) or value < least):
            raise InputError(f"{name} must be a whole number from {least}, not {value!r}.")


def execute(
    manifest: Mapping[str, Any], plan: Plan, *, progress: bool = True, relabel: bool = False
) -> Run:
    """The runner behind evaluating, judging and every other job that asks a model per question."""
    if not plan.questions:
        raise InputError("There are no questions to ask. Check the ids or the filter.")
    ensure_images(plan.questions)
    path = run_path(manifest)
    with locked(path):
        run = _open_or_start(path, manifest, plan, relabel)
        session = Session(run, plan)
        if session.tally.done and "function" in plan.model.identity:
            _say(
                f"Reusing {session.tally.done:,} saved answers of {plan.model.name}. If weights or "
                "other objects behind the function have changed, give it a new label=."
            )
        try:
            _finish(session, progress)
        finally:
            if not (path / JOURNAL).exists():
                shutil.rmtree(path)  # a rejected key or a wrong name must not leave a 0% run
    return replace(run, scope={question.id: plan.repeats for question in plan.questions})


def _open_or_start(path: Path, manifest: Mapping[str, Any], plan: Plan, relabel: bool) -> Run:
    try:
        if not (path / MANIFEST).exists():
            write_manifest(path, manifest)
        elif relabel:
            write_manifest(path, {**open_run(path).manifest, "model": manifest["model"]})
        run = open_run(path)
        ask_for(path, plan.questions, plan.repeats)
    except OSError as error:
        raise unwritable(path, error) from error
    return run


def _finish(session: Session, progress: bool) -> None:
    if not session.open_attempts:
        return
    title = session.run.manifest["model"].rpartition("/")[2]
    with progress_bar(session.tally, title, progress) as redraw:
        run_blocking(session.work(), session.plan.concurrency + 2, redraw)
    if session.stopped:
        _say(f"Stopped early: {session.stopped}. The same command resumes.")
    elif session.tally.failed:
        _say(f"Incomplete: {session.tally.failed:,} failed. The same command retries only those.")


def _say(message: str) -> None:
    print(message, file=sys.stderr)
