"""Turns the drafts into the files of data/demo."""

import json
from collections.abc import Sequence
from pathlib import Path
from random import Random
from string import ascii_lowercase, ascii_uppercase

from tools.demo_set import (
    acid_base,
    audiogram_questions,
    dev,
    dosing,
    ecg_questions,
    evidence,
    loop_questions,
    pedigree_questions,
    physiology,
)
from tools.demo_set.canvas import save_figure
from tools.demo_set.draft import FIGURES, Draft, Number
from tools.demo_set.options import choice_options, number_options, share_of_slips_below, shuffled

TEXT = [acid_base.QUESTIONS, dosing.QUESTIONS, evidence.QUESTIONS, physiology.QUESTIONS]
MULTIMODAL = [
    ecg_questions.QUESTIONS,
    loop_questions.QUESTIONS,
    pedigree_questions.QUESTIONS,
    audiogram_questions.QUESTIONS,
]


def write(folder: Path) -> None:
    (folder / "images").mkdir(parents=True, exist_ok=True)
    # Topics take turns, so that a run of the first few questions meets them all.
    text = [make() for turn in zip(*TEXT, strict=True) for make in turn]
    multimodal = [make() for turn in zip(*MULTIMODAL, strict=True) for make in turn]
    examples = [make() for make in dev.QUESTIONS]
    splits = {
        "test": _section(folder, "text", text, _number_places(text))
        + _section(folder, "mm", multimodal, _choice_places(multimodal)),
        "dev": _section(folder, "dev", examples, _number_places(examples)),
    }
    for split, lines in splits.items():
        (folder / f"{split}.jsonl").write_text("".join(lines), encoding="utf-8", newline="\n")


def _number_places(drafts: Sequence[Draft]) -> list[int]:
    """Spread keys evenly over ten places; a key with most slips below it gets a late one."""
    shares = [share_of_slips_below(d.answer) for d in drafts if isinstance(d.answer, Number)]
    order = sorted(range(len(drafts)), key=shares.__getitem__)
    return [(10 * order.index(i) + 5) // len(drafts) for i in range(len(drafts))]


def _choice_places(drafts: Sequence[Draft]) -> list[int]:
    return shuffled([i % 5 for i in range(len(drafts))], Random(1))


def _section(folder: Path, name: str, drafts: Sequence[Draft], places: Sequence[int]) -> list[str]:
    """Save the figures of one group of questions and return its JSON lines."""
    lines = []
    for number, (draft, place) in enumerate(zip(drafts, places, strict=True), start=1):
        question_id = f"demo-{name}-{number:02}"
        images = [f"{question_id}-{letter}.png" for letter in ascii_lowercase[: len(draft.figures)]]
        for image, draw, caption in zip(images, draft.figures, FIGURES, strict=False):
            save_figure(draw(), caption if len(images) > 1 else "", folder / "images" / image)
        row = {
            "id": question_id,
            "question": draft.stem,
            "options": _options(draft, place, Random(question_id)),
            "label": ascii_uppercase[place],
            "images": images,
            "medical_task": draft.medical_task,
            "body_system": draft.body_system,
            "question_type": draft.question_type,
            "topic": draft.topic,
            "steps": list(draft.steps),
        }
        lines.append(json.dumps(row, ensure_ascii=False) + "\n")
    return lines


def _options(draft: Draft, place: int, rng: Random) -> dict[str, str]:
    if isinstance(draft.answer, Number):
        texts = number_options(draft.answer, place, 10, rng)
    else:
        texts = choice_options(draft.answer, place, rng)
    return dict(zip(ascii_uppercase, texts, strict=False))
