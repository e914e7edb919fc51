"""Scores a record. Runs keep raw text, so this happens on every read and calls no model."""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, fields
from typing import Any

from medbench_utils.errors import InputError
from medbench_utils.extraction import EXTRACTORS, Extraction, split_thinking
from medbench_utils.statistics import accuracy_interval
from medbench_utils.store import Run
from medbench_utils.types import STATUSES, Answer, Question, Record, Status, Usage

EXTRACTOR_NAMES = (*EXTRACTORS, "source")
UNFINISHED: tuple[Status, ...] = ("failed", "missing")
GRADED = ("evaluation", "ablation")  # the kinds of run whose questions have keys
TOKEN_COLUMNS = tuple(each.name for each in fields(Usage))
MOST_REMEMBERED = 20_000  # about 8 MB
_remembered: dict[tuple[object, bytes], Extraction] = {}


@dataclass(frozen=True)
class Verdict:
    prediction: str | None
    status: Status
    rule: str = ""
    ambiguous: bool = False
    span: tuple[int, int] | None = None  # where the letter stands in the answer's text


def check_extractor(extractor: str) -> None:
    if extractor not in EXTRACTOR_NAMES:
        raise InputError(f"No extractor is named {extractor!r}. Use {', '.join(EXTRACTOR_NAMES)}.")


def score_record(question: Question, record: Record, extractor: str = "default") -> Verdict:
    """`source` takes an import's own prediction, and reads other runs as `default` does."""
    if record.answer is None:
        return Verdict(None, "failed" if record.error else "missing")
    if extractor == "source" and "prediction" in record.source:
        return _decided(question, record.source["prediction"], "source")
    if record.answer.rule:
        return _decided(question, record.answer.letter, record.answer.rule, record.answer)
    return _read(question, record.answer, "default" if extractor == "source" else extractor)


def _decided(question: Question, letter: Any, rule: str, answer: Answer | None = None) -> Verdict:
    if letter in question.options:
        return Verdict(letter, "answered", rule)
    return Verdict(None, (answer and _cut_short(answer)) or "unparsed", rule)


def _cut_short(answer: Answer) -> Status | None:
    return {"length": "truncated", "refusal": "refused"}.get(answer.stop)  # type: ignore[return-value]


def _read(question: Question, answer: Answer, extractor: str) -> Verdict:
    cut_short = _cut_short(answer)
    # A cut-off reply might have changed its mind. Only the official rules credit one.
    if cut_short and (extractor == "default" or cut_short == "refused"):
        return Verdict(None, cut_short, "stop-reason")
    found = _extract(EXTRACTORS[extractor], answer.text, question.options)
    status = cut_short if cut_short and not found.letter else found.status
    return Verdict(found.letter, status, found.rule, found.ambiguous, found.span)


def _extract(rule: Callable[..., Extraction], text: str, options: Mapping[str, str]) -> Extraction:
    """The progress bar has read each reply already, so the final score need not read it again."""
    content = "\0".join([text, *options, *options.values()]).encode("utf-8", "surrogatepass")
    key = rule, hashlib.sha256(content).digest()
    if (found := _remembered.get(key)) is None:
        if len(_remembered) >= MOST_REMEMBERED:
            _remembered.clear()
        found = _remembered[key] = rule(text, options)
    return found


def totals(record: Record) -> dict[str, float | None]:
    """Tokens, cost and seconds over a record's calls. One unknown part makes the sum unknown."""
    parts: dict[str, list[float | None]] = {
        name: [getattr(call.reply.usage, name) for call in record.calls] for name in TOKEN_COLUMNS
    }
    parts["cost"] = [call.cost for call in record.calls]
    parts["seconds"] = [call.seconds for call in record.calls]
    return {name: record.source.get(name, _total(values)) for name, values in parts.items()}


def _total(values: list[float | None]) -> float | None:
    return sum(filter(None, values)) if values and None not in values else None


def score_run(run: Run, extractor: str = "default") -> dict[str, Any]:
    """A run's headline: what `--json` prints. It needs no pandas, which is slow to import."""
    check_extractor(extractor)
    if (kind := run.manifest["kind"]) not in GRADED:
        raise InputError(f"{run.name} is a run of kind {kind}, which has no accuracy.")
    attempts = run.attempts()
    verdicts = [score_record(question, record, extractor) for question, record in attempts]
    marks: dict[str, list[bool]] = {}
    for (question, _), verdict in zip(attempts, verdicts, strict=True):
        marks.setdefault(question.id, []).append(verdict.prediction == question.key)
    accuracy, low, high = accuracy_interval(list(marks.values()))
    statuses = Counter(verdict.status for verdict in verdicts)
    sums = [totals(record) for _, record in attempts if record.calls or record.source]
    return {
        "run": run.name,
        **{name: run.manifest[name] for name in ("model", "method", "protocol", "benchmark")},
        "origin": run.manifest["origin"],
        "ablation": run.manifest.get("ablation"),
        "extractor": extractor,
        "n": len(attempts),
        "questions": len(marks),
        "correct": sum(map(sum, marks.values())),
        "accuracy": accuracy,
        "ci_low": low,
        "ci_high": high,
        "statuses": {status: statuses[status] for status in STATUSES},
        "complete": not any(statuses[status] for status in UNFINISHED),
        **{name: _total([each[name] for each in sums]) for name in (*TOKEN_COLUMNS, "cost")},
        "preparation": run.manifest.get("preparation"),
        "errors": _commonest(record.error for _, record in attempts),
    }


def _commonest(errors: Iterable[str | None]) -> dict[str, int]:
    return dict(Counter(filter(None, errors)).most_common(3))


def describe_score(score: dict[str, Any]) -> str:
    """The headline as people read it: never an accuracy without n, interval and statuses."""
    statuses = score["statuses"]
    repeats = (
        f" attempts, averaged over {score['questions']:,} questions"
        if score["n"] != score["questions"]
        else ""
    )
    finished = score["n"] - sum(statuses[status] for status in UNFINISHED)
    accuracy = (
        f"accuracy {score['accuracy']:.2%} (95% CI {score['ci_low']:.1%} to "
        f"{score['ci_high']:.1%}), {score['correct']:,} of {score['n']:,}{repeats}"
    )
    heading = [score[name] for name in ("model", "benchmark", "ablation", "protocol", "origin")]
    heading += [f"{score['extractor']} extractor"] * (score["extractor"] != "default")
    lines = [
        " | ".join(filter(None, heading)),
        f"  {accuracy if finished else 'INCOMPLETE: no score, since no question finished'}",
        "  " + ", ".join(f"{count:,} {status}" for status, count in statuses.items() if count),
    ]
    if finished and not score["complete"]:
        lines.append(f"  INCOMPLETE: {score['correct']:,} of the {finished:,} finished are correct")
    if score["input_tokens"] and score["output_tokens"] is not None:
        cost = "price unknown" if score["cost"] is None else f"${score['cost']:,.4f}"
        lines.append(
            f"  {score['input_tokens']:,} tokens in, {score['output_tokens']:,} out, {cost}"
        )
    if work := score["preparation"]:
        cost = "price unknown" if work["cost"] is None else f"${work['cost']:,.4f}"
        lines.append(f"  apart from that, the {work['kind']}: {work['calls']:,} calls, {cost}")
    lines += [f"  {count:,} x {error}" for error, count in score["errors"].items()]
    return "\n".join([*lines, f"  run {score['run']}"])


def rationale_of(record: Record) -> str:
    """All that the model wrote for a reader, without its hidden thinking."""
    said = [(call.role, call.reply.text) for call in record.calls]
    if record.answer and record.answer.text not in [text for _, text in said]:
        said.append(("answer", record.answer.text))
    visible = [(role, split_thinking(text)[1].strip()) for role, text in said]
    named = len(visible) > 2  # a discussion needs its speakers
    return "\n\n".join(f"[{role}] {text}" if named else text for role, text in visible if text)
