"""Intervals and tests. Pure functions that know no files."""

import math
from collections.abc import Sequence
from statistics import NormalDist


def wilson(correct: float, n: float, level: float = 0.95) -> tuple[float, float]:
    """Wilson's score interval. It is written out because scipy's takes only whole counts."""
    if n <= 0:
        return math.nan, math.nan
    z = NormalDist().inv_cdf((1 + level) / 2)
    centre = (correct + z * z / 2) / (n + z * z)
    half = z * math.sqrt(max(correct * (n - correct), 0) / n + z * z / 4) / (n + z * z)
    return (0.0 if correct <= 0 else centre - half), (1.0 if correct >= n else centre + half)


def accuracy_interval(
    marks: Sequence[Sequence[bool]], level: float = 0.95
) -> tuple[float, float, float]:
    """Accuracy and its interval from each question's marks, one per repeat.

    Repeats of one question are not independent, so the question is the unit. The interval is
    Wilson's at the sample size that would give the variance of resampling whole questions.
    """
    n, attempts = len(marks), sum(map(len, marks))
    if not attempts:
        return math.nan, math.nan, math.nan
    accuracy = sum(map(sum, marks)) / attempts
    size = float(n)
    if attempts > n > 1 and 0 < accuracy < 1:
        spread = sum((sum(each) - accuracy * len(each)) ** 2 for each in marks)
        variance = spread / attempts**2 * n / (n - 1)
        effective = accuracy * (1 - accuracy) / variance if variance else attempts
        size = min(max(effective, n), attempts)
    return accuracy, *wilson(accuracy * size, size, level)
