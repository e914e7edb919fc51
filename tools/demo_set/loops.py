"""Flow-volume loops, with exhaled volume across and expiration above the axis."""

from dataclasses import dataclass
from itertools import pairwise
from math import cos, hypot, inf, pi, sqrt

from PIL.Image import Image

from tools.demo_set.canvas import GRID, INK, Canvas, Point

BLUE, GREY = "#0b5cad", "#808080"


@dataclass(frozen=True)
class Loop:
    """Litres and litres a second. A `scoop` above 1 hollows the expiratory limb."""

    fvc: float = 4.5
    peak: float = 9
    inspiratory_peak: float = 6
    scoop: float = 1.05
    expiratory_plateau: float = inf
    inspiratory_plateau: float = inf


PREDICTED = Loop()


def pattern(loop: Loop) -> str:
    flat_out = loop.expiratory_plateau < loop.peak
    flat_in = loop.inspiratory_plateau < loop.inspiratory_peak
    if flat_out and flat_in:
        return "fixed central obstruction"
    if flat_out or flat_in:
        return f"variable {'intra' if flat_out else 'extra'}thoracic obstruction"
    if loop.scoop > 1.5:
        return "lower airway obstruction"
    return "restriction" if loop.fvc < 0.8 * PREDICTED.fvc else "normal"


def _limited(flow: float, plateau: float) -> float:
    """A minimum with a rounded shoulder."""
    return float(flow / (1 + (flow / plateau) ** 8) ** (1 / 8))


def _outline(loop: Loop) -> list[Point]:
    shares = [(1 - cos(pi * i / 240)) / 2 for i in range(241)]
    # A fast rise times a slow decay gives the early, rounded peak of a forced breath.
    # The straight part of the decay keeps a scooped limb above zero until the lungs are empty.
    decay = [0.8 * (1 - s) ** loop.scoop + 0.2 * (1 - s) for s in shares]
    shape = [_limited(sqrt(s / 0.1), 1) * d for s, d in zip(shares, decay, strict=True)]
    scale = loop.peak / max(shape)
    out = [_limited(scale * flow, loop.expiratory_plateau) for flow in shape]
    back = [loop.inspiratory_peak * (4 * s * (1 - s)) ** 0.6 for s in shares]
    back = [-_limited(flow, loop.inspiratory_plateau) for flow in back]
    volumes = [s * loop.fvc for s in shares]
    return [*zip(volumes, out, strict=True), *zip(volumes[::-1], back[::-1], strict=True)]


def _at(volume: float, flow: float) -> Point:
    return 90 + 116 * volume, 390 - 34 * flow


def _dashed(canvas: Canvas, points: list[Point]) -> None:
    travelled = 0.0
    for (x0, y0), (x1, y1) in pairwise(points):
        travelled += hypot(x1 - x0, y1 - y0)
        if travelled % 18 < 11:
            canvas.line([(x0, y0), (x1, y1)], GREY)


def draw(loop: Loop) -> Image:
    canvas = Canvas(720, 730)
    for flow in range(-8, 11):
        canvas.line([_at(0, flow), _at(5, flow)], GRID, 1)
        if flow % 2 == 0:
            canvas.text(_at(-0.1, flow), str(flow), anchor="rm")
    for half in range(11):
        canvas.line([_at(half / 2, -8), _at(half / 2, 10)], GRID, 1)
        if half % 2 == 0:
            canvas.text(_at(half / 2, -8.5), str(half // 2))
    canvas.line([_at(0, -8), _at(0, 10)], INK, 1)
    canvas.line([_at(0, 0), _at(5, 0)], INK, 1)
    canvas.text(_at(2.5, -9.3), "Volume exhaled (L)", 20)
    canvas.upright_text((30, 356), "Flow (L/s)", 20)
    canvas.text(_at(4.95, 9.5), "Expiration", anchor="rm")
    canvas.text(_at(4.95, -7.5), "Inspiration", anchor="rm")
    _dashed(canvas, [_at(*point) for point in _outline(PREDICTED)])
    canvas.line([_at(*point) for point in _outline(loop)], BLUE, 3)
    canvas.line([(380, 26), (416, 26)], BLUE, 3)
    canvas.text((424, 26), "Patient", anchor="lm")
    _dashed(canvas, [(x, 26) for x in range(530, 578)])
    canvas.text((586, 26), "Predicted", anchor="lm")
    return canvas.finish()
