"""Maps as small PNGs: at most 255 levels, which the page colours and reads values from."""

import base64
import io
from dataclasses import dataclass, field

import numpy as np
from PIL import Image

from likelymap.mapping.colour_scale import ColourScale, finite_sample
from likelymap.mapping.palettes import class_colours, mixed_colours, palette_for
from likelymap.report.charts import Axis, TemplateData, tick_label

LEVELS = 255  # and 0 for no data
STRETCHED_TICKS = 5
STILL_SIZE = 700
# Clear, and the two greys of the hatching, each with its opacity.
VEIL_COLOURS = bytes([0, 0, 0, 0, 230, 230, 230, 170, 130, 130, 130, 220])


@dataclass(frozen=True, eq=False)
class View:
    """One of the maps to switch between. ``values`` span the grid, at any resolution."""

    name: str  # its file's, which decides the palette
    title: str
    values: np.ndarray
    caption: str = ""
    classes: dict[int, str] = field(default_factory=dict)
    colours: list[str] | None = None  # of the classes, if not the usual
    veiled: np.ndarray | None = None
    veil_meaning: str = "Outside the area of applicability"
    mark: float | None = None  # a value to mark on the colour scale


def encode_view(view: View, most_bytes: int, with_still: bool) -> TemplateData:
    """The view is thinned until it fits. A still is coloured already, and needs no script."""
    levels, key = _class_levels(view) if view.classes else _value_levels(view)
    size = max(levels.shape)
    while True:
        picture = _as_png(Image.fromarray(_resized(levels, size)))
        veil = _veil(view.veiled, size)
        excess = (len(picture) + len(veil)) / most_bytes
        if excess <= 1:
            break
        size = int(0.95 * size / excess**0.5)
    still = ""
    if with_still:
        image = Image.fromarray(_resized(levels, min(size, STILL_SIZE)))
        image.putpalette(bytes.fromhex("".join(["ffffff", *key["colours"]]).replace("#", "")))
        still = _as_png(image, transparency=0)
    return key | {"levels": picture, "veil": veil, "still": still, "size": size}


def _class_levels(view: View) -> tuple[np.ndarray, TemplateData]:
    codes = np.array(list(view.classes))
    known = ~np.isnan(view.values)
    order = np.argsort(codes)
    found = order[np.searchsorted(codes[order], view.values[known]).clip(max=len(codes) - 1)]
    counts = np.bincount(found, minlength=len(codes))
    names = list(view.classes.values())
    colours = view.colours or class_colours(codes.tolist())
    kept = np.sort(np.argsort(-counts, kind="stable")[: LEVELS - 1])
    level_of = np.full(len(codes), len(kept) + 1, np.uint8)
    level_of[kept] = 1 + np.arange(len(kept))
    levels = np.zeros(known.shape, np.uint8)
    levels[known] = level_of[found]
    return levels, {
        "labels": [*(names[one] for one in kept), "a rarer class"],
        "colours": [*(colours[one] for one in kept), "#888888"],
        "legend": [(names[one], colours[one]) for one in np.flatnonzero(counts)],
        "ramp": None,
    }


def _value_levels(view: View) -> tuple[np.ndarray, TemplateData]:
    """Even steps keep the colours smooth, and quantiles keep small values apart on a skewed map."""
    values = view.values
    finite = values[np.isfinite(values)] if np.isfinite(values).any() else np.zeros(1)
    sample = finite_sample(finite)
    scale = ColourScale.of(values)
    steps = np.unique(sample)
    if len(steps) < LEVELS:  # perhaps every value can have a level of its own
        steps = np.unique(finite).astype(float)
    if len(steps) >= LEVELS:
        whole = np.linspace(float(finite.min()), float(finite.max()), 32)
        quantiles = np.quantile(sample, np.linspace(0, 1, 94))
        even = scale.values(np.linspace(0, 1, 128))
        steps = np.unique(np.concatenate([even, whole, quantiles]))
    levels = (1 + np.searchsorted((steps[1:] + steps[:-1]) / 2, values)).astype(np.uint8)
    levels[values == np.inf] = len(steps) + 1
    levels[np.isnan(values)] = 0
    digits = scale.digits
    palette = palette_for(view.name)
    mark = None
    if view.mark is not None and scale.stops[0] <= view.mark <= scale.stops[-1]:
        mark = _percent(scale, view.mark)
    ramp = {"colours": palette, "ticks": _ticks(scale), "mark": mark, "is_linear": scale.is_linear}
    return levels, {
        "labels": [*(f"{float(f'{step:.{digits}g}'):,.10g}" for step in steps), "infinite"],
        "colours": mixed_colours(palette, np.append(scale.shares(steps), 1)),
        "legend": [],
        "ramp": ramp,
    }


def _ticks(scale: ColourScale) -> list[tuple[float, str]]:
    """Short numbers, each at the very place of its colour."""
    low, high = scale.stops[[0, -1]]
    if scale.is_linear:
        return Axis(low, high).ticks()
    ticks = []
    for share in np.linspace(0, 1, STRETCHED_TICKS):
        wanted = float(scale.values(share))
        for digits in range(1, 10):
            value = float(f"{wanted:.{digits}g}")
            is_on_scale = np.isclose(value, np.clip(value, low, high), 0.02, 0)
            if is_on_scale and abs(scale.shares(value) - share) < 0.02:
                break
        ticks.append((_percent(scale, value), tick_label(value)))
    return ticks


def _percent(scale: ColourScale, value: float) -> float:
    return round(100 * float(scale.shares(value)), 2)


def _veil(veiled: np.ndarray | None, size: int) -> str:
    if veiled is None or not veiled.any():
        return ""
    # A small grid is enlarged, so that its stripes are as fine as a large one's.
    longest = max(veiled.shape)
    shown = _resized(veiled, size if size < longest else longest * -(-STILL_SIZE // longest))
    rows, columns = (np.arange(length, dtype=np.uint16) for length in shown.shape)
    is_stripe = (rows[:, None] + columns) // max(1, max(shown.shape) // 300) % 4 == 0
    image = Image.fromarray(shown * (1 + is_stripe.view(np.uint8)))
    image.putpalette(VEIL_COLOURS, "RGBA")
    return _as_png(image)


def _resized(values: np.ndarray, size: int) -> np.ndarray:
    """With ``size`` cells on the longer side, each taking the value under its centre."""
    factor = size / max(values.shape)
    for axis, length in enumerate(values.shape):
        count = max(1, round(length * factor))
        values = values.take(((np.arange(count) + 0.5) * length / count).astype(int), axis)
    return values


def _as_png(image: Image.Image, **options: int) -> str:
    content = io.BytesIO()
    image.save(content, "png", compress_level=2, **options)
    return "data:image/png;base64," + base64.b64encode(content.getvalue()).decode()
