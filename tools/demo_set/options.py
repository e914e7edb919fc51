"""Lays out options so that neither letter nor size points to the key."""

from collections.abc import Sequence
from random import Random
from typing import TypeVar

from tools.demo_set.draft import FIGURES, Choice, Number

# Rounding along the way must never carry a sound calculation to a wrong option.
KEY_MARGIN = 0.06

T = TypeVar("T")


def shuffled(items: Sequence[T], rng: Random) -> list[T]:
    # random() is the only method whose sequence Python keeps from version to version.
    return sorted(items, key=lambda _: rng.random())


def share_of_slips_below(number: Number) -> float:
    return sum(slip < number.value for slip in number.slips) / len(number.slips)


def number_options(number: Number, place: int, count: int, rng: Random) -> list[str]:
    """Ascending options with the key at `place`: balanced letters are then balanced ranks."""
    below = _distractors(number, number.span[0], place, rng)
    above = _distractors(number, number.span[1], count - 1 - place, rng)
    return [number.show(value) for value in sorted([*below, number.value, *above])]


def _distractors(number: Number, limit: float, count: int, rng: Random) -> list[float]:
    """Values on the side of the key where `limit` lies: slips first, then fillers."""
    key = number.value
    first, last = sorted(round(end / number.grain) for end in (key, limit))
    fillers = shuffled([i * number.grain for i in range(first, last + 1)], rng)
    chosen: list[float] = []
    for candidate in [*number.slips, *fillers]:
        value = round(candidate, number.digits)
        if (
            (value - key) * (limit - key) > 0
            and abs(value - key) >= KEY_MARGIN * key
            and all(abs(value - other) >= KEY_MARGIN * other for other in chosen)
            and number.show(value) != number.show(key)
        ):
            chosen.append(value)
    if len(chosen) < count:
        raise ValueError(f"No room for {count} options between {key} and {limit}: widen the span.")
    return chosen[:count]


def choice_options(choice: Choice, place: int, rng: Random) -> list[str]:
    """Shuffled options with the key at `place`. A figure's name never stands at its own letter."""
    wrong = list(choice.options)
    wrong.remove(choice.key)
    for _ in range(100):
        options = shuffled(wrong, rng)
        options.insert(place, choice.key)
        if all(option != figure for option, figure in zip(options, FIGURES, strict=False)):
            return options
    raise ValueError(f"{choice.key} falls on its own letter: reorder the figures.")
