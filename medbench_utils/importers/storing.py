"""Turns a joined source into a stored run, and says what was found on the way."""

import hashlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from medbench_utils.files import json_line
from medbench_utils.importers.joining import FINDINGS, Joined
from medbench_utils.importers.source import Source
from medbench_utils.store import Run, new_manifest, save_run
from medbench_utils.types import Answer, Benchmark, Record

EXAMPLES = 5


def store(
    path: Path, source: Source, benchmark: Benchmark, joined: Joined, model: str
) -> tuple[Run, bool]:
    verdicts = [entry.correct for entry in joined.counted if entry.correct is not None]
    about = {
        "file": path.name,
        "format": source.format,
        "rows": len(source.entries),
        "rows_present": len(verdicts or joined.counted),
        "correct": sum(verdicts) if verdicts else None,
        **source.details,
        "notes": list(source.notes),
        "report": {
            name: {"count": len(places), "examples": places[:EXAMPLES]}
            for name, places in joined.findings.items()
        },
    }
    identity = {
        "imported": _content_hash(joined.records),
        "attempts": len(joined.questions) * joined.repeats,
        **source.identity,
    }
    manifest = new_manifest(
        benchmark,
        model=model,
        method=source.method,
        protocol=source.protocol,
        origin="imported",
        identity=identity,
        source=about,
    )
    if source.replicate:
        manifest["replicate"] = source.replicate
    return save_run(manifest, joined.questions, joined.records, joined.repeats)


def _content_hash(records: Iterable[Record]) -> str:
    """Leaves out what saving a file again can change: spacing, and a number's last digits."""
    content = hashlib.sha256()
    for record in records:
        answer = record.answer or Answer()
        figures = {**record.source, **(answer.probabilities or {})}
        texts = [answer.text, *(c.reply.text for c in record.calls if c.reply.text != answer.text)]
        content.update(
            json_line(
                [
                    [record.question_id, record.repeat, answer.letter, answer.stop, record.error],
                    sorted((name, _rounded(value)) for name, value in figures.items()),
                    ["".join(text.split()) for text in texts],
                ]
            )
        )
    return content.hexdigest()[:16]


def _rounded(value: Any) -> str:
    return f"{value:.9g}" if isinstance(value, float) else str(value)


def describe(run: Run, is_new: bool) -> Iterator[str]:
    if not is_new:
        yield f"imported before, as {run.manifest['model']} in {run.name}; nothing was added"
    about = run.manifest["source"]
    yield from about["notes"]
    for name, finding in about["report"].items():
        more = ", ..." if finding["count"] > 3 else ""
        yield f"{finding['count']:,} {FINDINGS[name]} ({', '.join(finding['examples'][:3])}{more})"
