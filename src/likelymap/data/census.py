"""One pass over all the cells of a file, and what it finds in each band."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from rasterio.windows import Window, union

from likelymap.data.grid import Grid
from likelymap.data.nodata import LARGEST_VALUE, fill_codes, is_far
from likelymap.data.sources import Source, reading_together
from likelymap.data.zeros import flat_share, is_margin
from likelymap.kernels.census import SLOTS, count_neighbours, note_ends, number_values

CELLS_AT_ONCE = 1 << 24  # of all bands
CACHED_CELLS = 1 << 18  # so many of one band stay in the processor's cache
ENDS = 16  # different values kept at each end
MOST_VALUES = 256 + ENDS  # past this, they are no longer told apart
PAIRED_CELLS = 1 << 19  # are plenty to see which values border on which
THINNED_SIDE = 200
FEWEST_OF_A_MEASURE = 32  # with fewer different values, 0 is as likely a class as a margin
FEWEST_BORDERS = 30


@dataclass(frozen=True, eq=False)
class Findings:
    """What the stored values of one band show. All but the codes leave out what those stand for."""

    codes: list[float]  # that look like no data, though the file does not say so
    huge: list[float]
    far_declared: tuple[float, ...]  # the file's own codes that cannot be real values
    low: float
    high: float
    values: np.ndarray | None  # all the different ones, if they are few
    patchiness: float  # how often a cell's neighbour is like it, the commonest value aside
    disorder: float  # 0 if values border only on the next in order, 1 if on any alike
    has_seams: bool  # neighbours jump from about 360 to about 0
    flat_zeros: float  # the share of the cells in flats of exactly 0
    has_margin: bool  # its zeros are the margin of an export
    shares_margin: bool  # cells that are 0 in every band are
    is_whole: bool
    has_data: np.ndarray  # thinned, over ``extent``
    is_zero: np.ndarray
    extent: Grid


@dataclass(eq=False)
class Census:
    """The bands of one file, or one array. They are read when first asked about, and only once."""

    sources: Sequence[Source]
    grid: Grid
    declared: Sequence[tuple[float, ...]]  # each band's own codes for no data
    storage: Sequence[str]
    block: tuple[int, int] = (256, 256)
    _taken: dict[tuple[Window, ...], list[Findings]] = field(default_factory=dict, repr=False)

    def findings(self, windows: Sequence[Window]) -> list[Findings]:
        """For each band, from the cells in some windows."""
        key = tuple(windows)
        if (self.grid.whole,) in self._taken:
            key = (self.grid.whole,)
        if key not in self._taken:
            self._taken[key] = self._take(windows)
        return self._taken[key]

    def _take(self, windows: Sequence[Window]) -> list[Findings]:
        frame = union(windows)
        tallies = [_Tally(codes, frame) for codes in self.declared]
        with reading_together(self.sources) as read:
            for window in windows:
                for part in _parts_of(window, self.grid, self.block, len(tallies)):
                    for tally, band in zip(tallies, read(part), strict=True):
                        tally.add(part, band)
        extent = self.grid.part(frame)
        found = [
            one.findings(kind, extent) for one, kind in zip(tallies, self.storage, strict=True)
        ]
        if len(found) > 1 and _share_a_margin([tally.thinned[0] for tally in tallies], found):
            return [replace(one, shares_margin=True) for one in found]
        return found


def _parts_of(window: Window, grid: Grid, block: tuple[int, int], band_count: int) -> list[Window]:
    """A window of one file in pieces, which are whole blocks unless those are too large."""
    affordable = CELLS_AT_ONCE // band_count
    wanted = min(CACHED_CELLS, affordable)
    width = min(grid.width, affordable, max(1, 512 // block[1]) * block[1])
    height = min(max(1, wanted // width // block[0]) * block[0], max(1, affordable // width))
    (top, bottom), (left, right) = window.toranges()
    return [
        Window(column, row, width, height).intersection(window)
        for row in range(top // height * height, bottom, height)
        for column in range(left // width * width, right, width)
    ]


def _share_a_margin(bands: list[np.ndarray], found: list[Findings]) -> bool:
    """One band must have no other zeros. Another, such as slope, may have real ones too."""
    zeros = np.all(np.equal(bands, 0), axis=0)
    return any(
        _is_measure(one.values)
        and zeros.sum() >= 0.95 * np.sum(band == 0)
        and is_margin(band, zeros, 0.5)
        for band, one in zip(bands, found, strict=True)
    )


def _is_measure(values: np.ndarray | None) -> bool:
    return values is None or len(values) >= FEWEST_OF_A_MEASURE


class _Tally:
    def __init__(self, declared: tuple[float, ...], frame: Window) -> None:
        self.declared = declared
        self.ends = np.full((2, ENDS), np.inf, np.float32)
        self.counts = np.zeros((2, ENDS), np.int64)
        self.slots = np.zeros(SLOTS, np.int64)
        self.values = np.full(MOST_VALUES + 1, np.nan, np.float32)
        self.met = 0
        self.row_step = min(1 + frame.width * frame.height // PAIRED_CELLS, 32)
        self.pairs: np.ndarray | None = np.zeros((MOST_VALUES + 1,) * 2, np.int64)
        # The first and last are among these, so that no margin is too thin to be seen.
        self.rows, self.columns = (
            np.linspace(start, end - 1, min(THINNED_SIDE, end - start)).round().astype(int)
            for start, end in frame.toranges()
        )
        # The thinned cells, and their neighbours to the right.
        self.thinned = np.full((2, len(self.rows), len(self.columns)), np.nan, np.float32)

    def add(self, window: Window, band: np.ndarray) -> None:
        note_ends(band.reshape(-1), self.ends, self.counts)
        if self.pairs is not None:
            self.met = number_values(band.reshape(-1), self.slots, self.values, self.met)
            if self.met > MOST_VALUES:
                self.pairs = None
            else:
                count_neighbours(band, self.row_step, self.slots, self.values, self.pairs)
        down, across = (
            slice(*np.searchsorted(places, span))
            for places, span in zip((self.rows, self.columns), window.toranges(), strict=True)
        )
        rows = self.rows[down, None] - window.row_off
        columns = self.columns[across] - window.col_off
        self.thinned[0, down, across] = band[rows, columns]
        self.thinned[1, down, across] = band[rows, np.minimum(columns + 1, window.width - 1)]

    def findings(self, storage: str, extent: Grid) -> Findings:
        is_met = self.counts > 0
        ends, first = np.unique((self.ends * [[1], [-1]])[is_met], return_index=True)
        with np.errstate(over="ignore"):
            declared = np.array(self.declared, np.float32)
        is_declared, is_huge = np.isin(ends, declared), np.abs(ends) >= LARGEST_VALUE
        # Reading blanks these anyway, but resampling has to be told beforehand.
        huge = ends[is_huge & ~is_declared].tolist()
        is_usual = ~is_declared & ~is_huge
        ends, counts = ends[is_usual], self.counts[is_met][first][is_usual]
        is_smooth = self.pairs is None or bool(np.any(ends % 1))
        codes = fill_codes(ends, counts, storage, is_smooth)
        ends = ends[~np.isin(ends, codes)]
        thinned, blanks = self.thinned, [*codes, *declared]
        thinned[np.isin(thinned, blanks) | ~(np.abs(thinned) < LARGEST_VALUE)] = np.nan
        values, patchiness, disorder = None, 0.0, 0.0
        if self.pairs is not None:
            order = np.argsort(self.values)[: self.met]
            order = order[~np.isin(self.values[order], blanks)]
            values = self.values[order]
            patchiness, disorder = _pattern(self.pairs[np.ix_(order, order)])
        seen = np.append(ends, thinned[0]) if values is None else values
        has_margin = _is_measure(values) and is_margin(thinned[0], thinned[0] == 0, 0.95)
        return Findings(
            codes=codes,
            huge=huge,
            far_declared=tuple(code for code in self.declared if is_far(code, ends)),
            low=float(ends[0]) if len(ends) else np.nan,
            high=float(ends[-1]) if len(ends) else np.nan,
            values=values,
            patchiness=patchiness,
            disorder=disorder,
            has_seams=_has_seams(np.abs(thinned[0] - thinned[1])),
            flat_zeros=flat_share(thinned[0]),
            has_margin=has_margin,
            shares_margin=False,
            is_whole=not np.any(np.abs(seen - np.rint(seen)) > 0),
            has_data=~np.isnan(thinned[0]),
            is_zero=thinned[0] == 0,
            extent=extent,
        )


def _pattern(pairs: np.ndarray) -> tuple[float, float]:
    """Patchiness and disorder, from how often each value lies beside each other, in their order."""
    borders = pairs + pairs.T
    alike, touching = borders.diagonal().copy(), borders.sum(axis=1)
    np.fill_diagonal(borders, 0)
    if len(pairs) < 3 or borders.sum() < 2 * FEWEST_BORDERS:
        return 0.0, 0.0
    is_rarer = np.arange(len(pairs)) != touching.argmax()
    ranks = np.arange(len(pairs))
    skipped = np.abs(ranks[:, None] - ranks) - 1.0
    by_chance = np.outer(*[borders.sum(axis=1) / borders.sum()] * 2) * (skipped >= 0)
    expected = np.average(skipped, weights=by_chance)
    disorder = np.average(skipped, weights=borders) / expected if expected else 0.0
    return alike[is_rarer].sum() / touching[is_rarer].sum(), disorder


def _has_seams(steps: np.ndarray) -> bool:
    """Along a line, longer steps are rarer. Round a circle, the longest are short ones again."""
    over_north, half_turns = np.sum(steps > 300), np.sum((steps > 150) & (steps < 210))
    return bool(over_north > 10 and over_north > 2 * half_turns)
