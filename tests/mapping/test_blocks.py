"""Maps in blocks, against plain loops over the blocks."""

import numpy as np
import pytest

import likelymap as lm
from likelymap.errors import InputError
from likelymap.mapping import writer
from likelymap.mapping.arrays import paint_arrays
from likelymap.mapping.blocks import block_values, outputs_in_blocks
from likelymap.mapping.output import Output
from likelymap.mapping.workers import Workers
from tests.helpers import write_raster

HEAT = Output("heat", ["heat"], lambda cells: cells.table["heat"])
EASTING = Output("easting", ["x"], lambda cells: cells.places.x)


@pytest.mark.parametrize("is_coded", [False, True])
def test_a_block_has_the_mean_or_the_commonest_of_enough_cells(is_coded):
    random = np.random.default_rng(0)
    inside = random.random((45, 61)) < np.linspace(0.1, 1, 61)
    values = np.where(
        inside & (random.random((45, 61)) < 0.6), random.integers(4, size=(45, 61)), np.nan
    )
    found = block_values(values, inside, is_coded)
    assert found.shape == (6, 8) and 0 < np.isnan(found).mean() < 1
    for (row, column), value in np.ndenumerate(found):
        block = np.s_[8 * row : 8 * row + 8, 8 * column : 8 * column + 8]
        known = values[block][~np.isnan(values[block])]
        if len(known) < 16 or len(known) <= inside[block].sum() / 2:
            assert np.isnan(value)
        elif is_coded:
            assert value == np.bincount(known.astype(int)).argmax()
        else:
            assert value == pytest.approx(known.mean())


@pytest.mark.parametrize("step", [1, 3])
def test_blocks_grow_with_the_grid_whatever_the_windows(site, monkeypatch, step):
    monkeypatch.setattr(writer, "PREVIEW_SIZE", 90 // step)
    monkeypatch.setattr(lm.Layers, "windows", lambda layers: list(layers.grid.windows(37, 41)))
    layers = lm.open_layers(site.layers, use="heat")
    workers = Workers(3)
    maps = paint_arrays(layers, outputs_in_blocks(layers, [HEAT, EASTING], workers), workers)
    found = maps["heat"].values
    heat, side = site.values["heat"], 8 * step
    for top in range(side, 70 - side, side):
        for left in range(0, 90 - side, side):
            block = np.s_[top : top + side, left : left + side]
            np.testing.assert_allclose(found[block], heat[block][::step, ::step].mean(), atol=1e-6)
    assert np.isnan(found[np.isnan(heat)]).all()
    assert maps["easting"][30, 0] == 500_050 + 350 * step  # the middle of eight cells


def test_a_map_too_small_for_a_block_is_refused(tmp_path):
    layers = lm.open_layers(write_raster(tmp_path / "heat.tif", np.ones((1, 50), np.float32)))
    with pytest.raises(InputError, match="wider area"):
        outputs_in_blocks(layers, [HEAT], Workers(1))
