"""Colours stay readable on skewed maps, and mean the same in a report and in QGIS."""

from xml.etree import ElementTree

import numpy as np
import pytest

from likelymap.mapping.colour_scale import ColourScale
from likelymap.mapping.palettes import VIRIDIS, mixed_colours
from likelymap.mapping.styles import write_style
from likelymap.report.previews import View, encode_view

SHAPE = 120, 150
RANDOM = np.random.default_rng(0)
SPREAD = {
    "uniform": RANDOM.random(SHAPE),
    "normal": RANDOM.normal(500, 3, SHAPE),
    "half zeros": RANDOM.normal(size=SHAPE).clip(0),
    "two values": RANDOM.random(SHAPE) < 0.02,
    "one value": np.full(SHAPE, 1e20),
}
SKEWED = {
    "posterior": np.exp(RANDOM.normal(-9, 2.5, SHAPE)),
    "nearly 1": 1 - np.exp(RANDOM.normal(-8, 2, SHAPE)),
    "few values": RANDOM.choice(
        [1e-5, 1e-4, 1e-3, 1e-2, 0.5], SHAPE, p=[0.6, 0.2, 0.1, 0.08, 0.02]
    ),
    "zeros and a tail": np.exp(RANDOM.normal(0, 2.5, SHAPE)) * (RANDOM.random(SHAPE) < 0.3),
}
MAPS = {name: values.astype(np.float32) for name, values in (SPREAD | SKEWED).items()}


def channels(colours):
    return np.array([list(bytes.fromhex(colour[1:])) for colour in colours], float)


@pytest.mark.parametrize("name", SPREAD)
def test_a_well_spread_map_has_a_linear_scale(name):
    steps = np.diff(ColourScale.of(MAPS[name]).stops)
    assert steps[0] > 0
    np.testing.assert_allclose(steps, steps[0], rtol=1e-9)


@pytest.mark.parametrize("name", SKEWED)
def test_a_skewed_map_uses_the_palette_and_keeps_its_peaks_apart(name):
    values = MAPS[name]
    distinct = np.unique(values)
    scale = ColourScale.of(values)
    marks = np.unique(np.quantile(distinct, [0, 0.25, 0.5, 0.75, 1], method="nearest"))
    assert np.diff(scale.shares(marks)).min() > 0.06
    assert np.diff((marks - marks[0]) / np.ptp(marks)).min() < 0.001  # as a linear scale would be
    tail = np.quantile(distinct, [0.9, 1] if name != "nearly 1" else [0, 0.1], method="lower")
    assert np.ptp(scale.shares(tail)) > 0.25


@pytest.mark.parametrize("name", MAPS)
def test_the_style_the_picture_and_its_legend_agree(name, tmp_path):
    write_style(tmp_path / "a.qml", "prediction", {}, MAPS[name], False)
    items = list(ElementTree.parse(tmp_path / "a.qml").iter("item"))
    stops = [float(item.get("value")) for item in items]
    ramp = channels(item.get("color") for item in items)
    assert np.all(np.diff(stops) > 0)
    assert len({item.get("label") for item in items}) == len(items)

    def in_qgis(labels):
        values = [float(label.replace(",", "")) for label in labels]
        return np.column_stack([np.interp(values, stops, part) for part in ramp.T])

    view = encode_view(View("prediction", "", MAPS[name]), 10**6, False)
    np.testing.assert_allclose(channels(view["colours"][:-1]), in_qgis(view["labels"][:-1]), atol=6)
    places, labels = zip(*view["ramp"]["ticks"], strict=True)
    under_ticks = channels(mixed_colours(VIRIDIS, np.array(places) / 100))
    np.testing.assert_allclose(under_ticks, in_qgis(labels), atol=3)
    assert np.diff(places).min() > 15
