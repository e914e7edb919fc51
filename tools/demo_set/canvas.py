"""Drawing in final pixels on an enlarged image, which is reduced to smooth the lines."""

from collections.abc import Sequence
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

SCALE = 3
INK = "#1a1a1a"
GRID = "#d8d8d8"

Point = tuple[float, float]


def _enlarge(point: Point) -> Point:
    # Centring on a final pixel keeps one-pixel grid lines sharp.
    return round(point[0] * SCALE) + SCALE // 2, round(point[1] * SCALE) + SCALE // 2


def _font(size: int) -> ImageFont.FreeTypeFont:
    font = ImageFont.load_default(size)
    if not isinstance(font, ImageFont.FreeTypeFont):
        raise RuntimeError("Drawing the demo set needs a Pillow built with FreeType.")
    # The basic engine spaces letters alike on machines with and without libraqm.
    return font.font_variant(layout_engine=ImageFont.Layout.BASIC)


class Canvas:
    """Pillow's built-in font covers little beyond ASCII, so labels keep to that."""

    def __init__(self, width: int, height: int) -> None:
        self._image = Image.new("RGB", (width * SCALE, height * SCALE), "white")
        self._draw = ImageDraw.Draw(self._image)

    def line(self, points: Sequence[Point], colour: str = INK, width: float = 2) -> None:
        self._draw.line([_enlarge(p) for p in points], colour, round(width * SCALE), joint="curve")

    def mark(
        self, centre: Point, radius: float, *, square: bool, fill: str, colour: str = INK
    ) -> None:
        x, y = centre
        box = [_enlarge((x - radius, y - radius)), _enlarge((x + radius, y + radius))]
        shape = self._draw.rectangle if square else self._draw.ellipse
        shape(box, fill, colour, 2 * SCALE)

    def text(
        self, at: Point, text: str, size: int = 18, anchor: str = "mm", colour: str = INK
    ) -> None:
        self._draw.text(_enlarge(at), text, colour, _font(size * SCALE), anchor)

    def upright_text(self, centre: Point, text: str, size: int = 18) -> None:
        font = _font(size * SCALE)
        mask = Image.new("L", (round(font.getlength(text)) + 2 * SCALE, 2 * size * SCALE))
        ImageDraw.Draw(mask).text((mask.width / 2, mask.height / 2), text, 255, font, "mm")
        mask = mask.transpose(Image.Transpose.ROTATE_90)
        x, y = _enlarge(centre)
        self._image.paste(INK, (int(x) - mask.width // 2, int(y) - mask.height // 2), mask)

    def finish(self) -> Image.Image:
        return self._image.reduce(SCALE)


def save_figure(image: Image.Image, caption: str, path: Path) -> None:
    """Every drawing leaves its top left corner free for the caption."""
    ImageDraw.Draw(image).text((12, 6), caption, INK, _font(22))
    image.quantize(48, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE).save(path)
