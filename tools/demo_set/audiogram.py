"""Pure-tone audiograms, with a panel for each ear."""

from dataclasses import dataclass

from PIL.Image import Image

from tools.demo_set.canvas import GRID, INK, Canvas, Point

FREQUENCIES = (250, 500, 1000, 2000, 4000, 8000)
NORMAL_LIMIT = 25
SIGNIFICANT_GAP = 15
COLOURS = {"right": "#c62828", "left": "#0b5cad"}


@dataclass(frozen=True)
class Ear:
    """Thresholds in dB HL at FREQUENCIES. Bone conduction stops at 4000 Hz."""

    air: tuple[int, ...]
    bone: tuple[int, ...]

    @property
    def average(self) -> float:
        """Air conduction at 500, 1000 and 2000 Hz."""
        return sum(self.air[1:4]) / 3

    @property
    def gap(self) -> float:
        return self.average - sum(self.bone[1:4]) / 3


def loss(ear: Ear) -> str:
    if max(ear.air) <= NORMAL_LIMIT:
        return "normal"
    if ear.gap < SIGNIFICANT_GAP:
        return "sensorineural"
    return "mixed" if max(ear.bone) > NORMAL_LIMIT else "conductive"


def _air_symbol(canvas: Canvas, side: str, at: Point) -> None:
    x, y = at
    if side == "right":
        canvas.mark(at, 8, square=False, fill="white", colour=COLOURS[side])
    else:
        canvas.line([(x - 7, y - 7), (x + 7, y + 7)], COLOURS[side], 2.7)
        canvas.line([(x - 7, y + 7), (x + 7, y - 7)], COLOURS[side], 2.7)


def _bone_symbol(canvas: Canvas, side: str, at: Point) -> None:
    """A bracket beside the frequency line, open towards it."""
    x, y = at
    tip, back = (x - 12, x - 19) if side == "right" else (x + 12, x + 19)
    canvas.line([(tip, y - 9), (back, y - 9), (back, y + 9), (tip, y + 9)], COLOURS[side])


def _panel(canvas: Canvas, side: str, ear: Ear, left: int) -> None:
    def at(octave: float, level: float) -> Point:
        return left + 34 + 68 * octave, 150 + 3.6 * level

    canvas.text((left + 204, 42), f"{side.capitalize()} ear", 22, colour=COLOURS[side])
    canvas.text((left + 204, 72), "Frequency (Hz)")
    canvas.upright_text((left - 56, 330), "Hearing level (dB HL)")
    for level in range(-10, 111, 10):
        canvas.line([at(-0.5, level), at(5.5, level)], GRID, 1)
        canvas.text(at(-0.62, level), str(level), 17, "rm")
    for octave, frequency in enumerate(FREQUENCIES):
        canvas.line([at(octave, -10), at(octave, 110)], GRID, 1)
        canvas.text(at(octave, -14), str(frequency), 17)
    frame = [(-0.5, -10), (5.5, -10), (5.5, 110), (-0.5, 110), (-0.5, -10)]
    canvas.line([at(*corner) for corner in frame], INK, 1)
    air = [at(octave, level) for octave, level in enumerate(ear.air)]
    canvas.line(air, COLOURS[side])
    for point in air:
        _air_symbol(canvas, side, point)
    for octave, level in enumerate(ear.bone):
        _bone_symbol(canvas, side, at(octave, level))
    _air_symbol(canvas, side, (left + 12, 576))
    canvas.text((left + 28, 576), "Air conduction", 17, "lm")
    _bone_symbol(canvas, side, (left + (200 if side == "right" else 168), 576))
    canvas.text((left + 198, 576), "Bone conduction (masked)", 17, "lm")


def draw(right: Ear, left: Ear) -> Image:
    canvas = Canvas(1020, 604)
    _panel(canvas, "right", right, 80)
    _panel(canvas, "left", left, 590)
    return canvas.finish()
