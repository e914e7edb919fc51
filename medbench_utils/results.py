"""The one tidy frame that all statistics, tables and figures read."""

from collections.abc import Iterable
from typing import Any

import pandas as pd

from medbench_utils.errors import InputError
from medbench_utils.scoring import TOKEN_COLUMNS, UNFINISHED, check_extractor, score_record, totals
from medbench_utils.statistics import accuracy_interval
from medbench_utils.store import Run, RunLike, find_runs, list_runs
from medbench_utils.types import STATUSES, Question, Record, measures, with_tags

RUN_COLUMNS = ("model", "method", "protocol", "benchmark", "family", "benchmark_size", "origin")
HEAD = ["run", "label", *RUN_COLUMNS, "complete"]
NUMBERS = [*TOKEN_COLUMNS, "cost", "seconds"]
COLUMNS = [
    *HEAD,
    *("question_id", "repeat", "key", "prediction", "rule", "status", "correct", "ambiguous"),
    *("notes", "error", "probabilities", "source_prediction", "source_correct", "calls"),
    *NUMBERS,
    *("n_options", "n_images", "length"),
]


def load_results(
    runs: RunLike | Iterable[RunLike] | None = None,
    *,
    benchmark: str | None = None,
    extractor: str = "default",
) -> pd.DataFrame:
    """A row per run, question and repeat, scored now from the stored text.

    With no arguments it holds every run in the workspace. docs/results.md lists the columns.
    """
    check_extractor(extractor)
    found = find_runs(runs, benchmark)
    rows = []
    for run, label in zip(found, labels(found), strict=True):
        scored = [_row(question, record, extractor) for question, record in run.attempts()]
        head = {name: run.manifest[name] for name in RUN_COLUMNS}
        head |= {"run": run.name, "label": label}
        head["complete"] = not any(row["status"] in UNFINISHED for row in scored)
        rows += [row | head for row in scored]
    frame = pd.DataFrame(rows, columns=None if rows else COLUMNS)
    kinds = dict.fromkeys(NUMBERS, float) | {"source_correct": "boolean"}
    return frame.astype(kinds | dict.fromkeys(["correct", "complete", "ambiguous"], bool))


def _row(question: Question, record: Record, extractor: str) -> dict[str, Any]:
    verdict, answer = score_record(question, record, extractor), record.answer
    row = dict.fromkeys(HEAD) | {
        "question_id": question.id,
        "repeat": record.repeat,
        "key": question.key,
        "prediction": verdict.prediction,
        "rule": verdict.rule,
        "status": verdict.status,
        "correct": verdict.prediction == question.key,
        "ambiguous": verdict.ambiguous,
        "notes": "; ".join(answer.notes) if answer else "",
        "error": record.error,
        "probabilities": answer and answer.probabilities,
        "source_prediction": record.source.get("prediction"),
        "source_correct": record.source.get("correct"),
        "calls": len(record.calls),
        **totals(record),
        **measures(question),
    }
    return with_tags(row, question.tags)


def short_model(model: str) -> str:
    """`hf:org/name` as `name`. A label that the user chose stays as it is."""
    kind, _, name = model.partition(":")
    return name.rpartition("/")[2] or name if kind in ("openai", "hf", "litellm") else model


def labels(runs: list[Run]) -> list[str]:
    """The shortest names that tell these runs apart: the model, then what else differs."""
    names = [short_model(run.manifest["model"]) for run in runs]
    for part in ("protocol", "benchmark", "replicate", "hash"):
        extras = [
            run.name[-10:-4] if part == "hash" else str(run.manifest.get(part, "")) for run in runs
        ]
        variety: dict[str, set[str]] = {}
        for name, extra in zip(names, extras, strict=True):
            variety.setdefault(name, set()).add(extra)
        names = [
            f"{name} · {extra}" if extra and len(variety[name]) > 1 else name
            for name, extra in zip(names, extras, strict=True)
        ]
    return names


def summarise(results: pd.DataFrame, by: str | Iterable[str] = ()) -> pd.DataFrame:
    """Accuracy with n, a 95% interval and status counts, per run and per value of `by`."""
    slices = [by] if isinstance(by, str) else list(by)
    if unknown := [name for name in slices if name not in results]:
        raise InputError(f"The results have no column {unknown[0]!r}. They have: {[*results]}.")
    keys = [*HEAD, *(name for name in slices if name not in HEAD)]
    groups = results.groupby(keys, sort=False, dropna=False, observed=True)
    rows = [dict(zip(keys, values, strict=True)) | headline(group) for values, group in groups]
    return pd.DataFrame(rows, columns=[*keys, *headline(results.iloc[:0])])


def headline(rows: pd.DataFrame) -> dict[str, Any]:
    """The score of any rows, with the question as the unit."""
    marks: dict[tuple[str, str], list[bool]] = {}
    columns = (rows[name].tolist() for name in ("family", "question_id", "correct"))
    for family, id_, correct in zip(*columns, strict=True):
        marks.setdefault((family, id_), []).append(correct)
    accuracy, low, high = accuracy_interval(list(marks.values()))
    statuses = rows["status"].tolist()
    return {
        "n": len(rows),
        "questions": len(marks),
        "correct": int(rows["correct"].sum()),
        "accuracy": accuracy,
        "ci_low": low,
        "ci_high": high,
        **{status: statuses.count(status) for status in STATUSES},
    }


def default_benchmark() -> str:
    """What notebooks open on: the benchmark of the newest run, or else the demo set."""
    real = [run for run in list_runs() if run.manifest["family"] != "demo"]
    newest = max(real, key=lambda run: run.manifest["created"], default=None)
    return str(newest.manifest["family"]) if newest else "demo"
