"""Lead II rhythm strips: built from wave timings, named from them and drawn from them."""

from dataclasses import dataclass
from itertools import accumulate, pairwise
from math import exp, pi, sin, sqrt

from PIL.Image import Image

from tools.demo_set.canvas import Canvas

SECONDS = 6.8
PIXELS_PER_MM = 6
FLUTTER_CYCLE = 0.2


@dataclass(frozen=True)
class Strip:
    """Onsets of the P waves and QRS complexes, in seconds."""

    p: tuple[float, ...]
    qrs: tuple[float, ...]
    baseline: str = "flat"
    wide: bool = False

    @property
    def rr(self) -> list[float]:
        return [round(b - a, 3) for a, b in pairwise(self.qrs)]

    @property
    def pr(self) -> list[float]:
        return [round(q - max(p for p in self.p if p < q), 3) for q in self.qrs]

    @property
    def rate(self) -> float:
        return 60 * len(self.rr) / sum(self.rr)


def _every(interval: float, start: float) -> tuple[float, ...]:
    return tuple(start + i * interval for i in range(int((SECONDS - start) / interval) + 1))


def conducted(pp: float, *pr_cycle: float | None) -> Strip:
    """Regular P waves whose PR intervals repeat `pr_cycle`; None is a blocked beat."""
    p = _every(pp, 0.24)
    delays = [pr_cycle[i % len(pr_cycle)] for i in range(len(p))]
    return Strip(p, tuple(t + pr for t, pr in zip(p, delays, strict=True) if pr is not None))


def dissociated(pp: float, rr: float) -> Strip:
    return Strip(_every(pp, 0.1), _every(rr, 0.52), wide=True)


def flutter(waves_per_beat: int) -> Strip:
    return Strip((), _every(FLUTTER_CYCLE * waves_per_beat, 0.38), "sawtooth")


def fibrillation(*rr: float) -> Strip:
    return Strip((), tuple(accumulate(rr, initial=0.25)), "fibrillating")


def rhythm(strip: Strip) -> str:
    if strip.baseline != "flat":
        return "atrial flutter" if strip.baseline == "sawtooth" else "atrial fibrillation"
    regular = len(set(strip.rr)) == 1
    if len(set(strip.pr)) > 1:
        return "third-degree AV block" if regular else "Mobitz type I AV block"
    if not regular:
        return "Mobitz type II AV block"
    if strip.pr[0] > 0.2:
        return "first-degree AV block"
    if strip.rate < 60:
        return "sinus bradycardia"
    return "sinus tachycardia" if strip.rate > 100 else "normal sinus rhythm"


def _hump(t: float, start: float, length: float, height: float) -> float:
    return height * sin(pi * (t - start) / length) ** 1.5 if start < t < start + length else 0


def _complex(t: float, wide: bool, qt: float) -> float:
    """Millivolts of one QRS complex and its T wave, `t` seconds after the QRS begins."""
    if not 0 < t < qt + 0.1:
        return 0
    corners = [(0, 0), (0.012, -0.08), (0.036, 1.1), (0.062, -0.22), (0.08, 0)]
    if wide:
        corners = [(0, 0), (0.05, 0.85), (0.075, 0.7), (0.095, 0.78), (0.15, -0.05), (0.16, 0)]
    for (t0, v0), (t1, v1) in pairwise(corners):
        if t <= t1:
            return v0 + (v1 - v0) * (t - t0) / (t1 - t0)
    from_peak = t - (qt - 0.07)
    return (-0.3 if wide else 0.28) * exp(-((from_peak / (0.06 if from_peak < 0 else 0.04)) ** 2))


def _atria(strip: Strip, t: float) -> float:
    if strip.baseline == "sawtooth":
        phase = t / FLUTTER_CYCLE % 1
        return 0.1 - 0.26 * (phase / 0.7 if phase < 0.7 else (1 - phase) / 0.3)
    if strip.baseline == "fibrillating":
        return sum(0.016 * sin(2 * pi * hz * t + hz) for hz in (5.3, 6.7, 8.1, 9.9))
    return sum(_hump(t, onset, 0.1, 0.17) for onset in strip.p)


def draw(strip: Strip) -> Image:
    mm, left, top, columns, rows = PIXELS_PER_MM, 10, 36, 180, 30
    right, bottom, zero = left + columns * mm, top + rows * mm, top + 20 * mm
    canvas = Canvas(right + 10, bottom + 32)
    for spacing, colour in ((1, "#fadcdc"), (5, "#e89494")):
        for x in range(left, right + 1, spacing * mm):
            canvas.line([(x, top), (x, bottom)], colour, 1)
        for y in range(top, bottom + 1, spacing * mm):
            canvas.line([(left, y), (right, y)], colour, 1)
    pulse = [(1, 0), (2, 0), (2, 10), (7, 10), (7, 0), (8.5, 0)]
    canvas.line([(left + x * mm, zero - y * mm) for x, y in pulse], width=1.7)

    qt = min(0.39 * sqrt(60 / strip.rate), 0.46)
    # Flutter waves all but bury the T wave in lead II.
    t_wave = 0.3 if strip.baseline == "sawtooth" else 1
    trace = []
    for t in _every(0.002, 0):
        volts = _atria(strip, t) + sum(
            _complex(t - onset, strip.wide, qt) * (t_wave if t - onset > 0.08 else 1)
            for onset in strip.qrs
        )
        trace.append((left + (10 + 25 * t) * mm, zero - 10 * volts * mm))
    canvas.line(trace, width=1.7)
    canvas.text((left, bottom + 17), "Lead II", anchor="lm")
    canvas.text((right, bottom + 17), "25 mm/s    10 mm/mV", anchor="rm")
    return canvas.finish()
