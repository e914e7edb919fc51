"""A question before it has an id and option letters."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from PIL.Image import Image

FIGURES = [f"Figure {letter}" for letter in "ABCDEF"]

T = TypeVar("T")


@dataclass(frozen=True)
class Number:
    """A calculated key, with what typical slips give.

    Places the slips leave open are filled with multiples of `grain` inside `span`, so that the key
    is not the only round number.
    """

    value: float
    unit: str
    slips: Sequence[float]
    span: tuple[float, float]
    grain: float = 1
    digits: int = 0

    def show(self, value: float) -> str:
        return f"{value:,.{self.digits}f}{self.unit}"


@dataclass(frozen=True)
class Choice:
    key: str
    options: Sequence[str]


@dataclass(frozen=True)
class Draft:
    topic: str
    body_system: str
    medical_task: str
    stem: str
    answer: Number | Choice
    steps: Sequence[str]
    figures: Sequence[Callable[[], Image]] = ()
    question_type: str = "Reasoning"


def only(items: Iterable[T]) -> T:
    """Fail unless exactly one candidate fits, since a question needs exactly one key."""
    (item,) = items
    return item


def which_figure(findings: Sequence[str], wanted: str) -> str:
    return only(FIGURES[i] for i, finding in enumerate(findings) if finding == wanted)


def in_figure_order(findings: Sequence[str]) -> Choice:
    """Offer three findings in their true order and in four of the five wrong ones."""
    a, b, c = findings
    orders = [(a, b, c), (a, c, b), (b, a, c), (b, c, a), (c, a, b)]
    options = ["; ".join(order).capitalize() for order in orders]
    return Choice(options[0], options)
