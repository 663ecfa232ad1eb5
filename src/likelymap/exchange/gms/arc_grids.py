"""ARC ASCII grids."""

from dataclasses import dataclass
from itertools import chain

import numpy as np

from likelymap.errors import InputError
from likelymap.exchange.gms.coverages import describe_layer
from likelymap.exchange.gms.files import layer_files, replace_files
from likelymap.exchange.gms.lines import Input, Line, Numbers
from likelymap.exchange.gms.parameters import MOST_CELLS, TOLERANCE, Axis, Parameters, check_size
from likelymap.exchange.gms.variables import Variable

KEYWORDS = {"ncols", "nrows", "cellsize", "nodata_value"} | {
    f"{axis}ll{point}" for axis in "xy" for point in ("corner", "center")
}


@dataclass(frozen=True, eq=False)
class ArcGrid:
    columns: Axis
    rows: Axis
    missing: float | None
    cells: Numbers  # NaN where missing

    @classmethod
    def read(cls, source: Input) -> ArcGrid:
        header: dict[str, Line] = {}
        lines = source.lines()
        line = Line(source.name, 1, "")
        for line in lines:
            if line.words[0].lower() not in KEYWORDS:
                lines = chain([line], lines)
                break
            if len(line.words) != 2:
                raise line.fault(f"{line.words[0]} takes one number.")
            header[line.words[0].lower()] = line

        def entry(*keywords: str) -> Line:
            for keyword in keywords:
                if keyword in header:
                    return header[keyword]
            raise line.fault(f"an ARC grid needs a {keywords[0]} line before this. Add it.")

        def count(line: Line) -> int:
            return line.whole(line.words[1], 1, MOST_CELLS)

        def number(line: Line, may_be_gap: bool = False) -> float:
            return line.value(line.words[1], may_be_gap)

        def edge(axis: str) -> float:
            given = number(entry(f"{axis}llcorner", f"{axis}llcenter"))
            return given if f"{axis}llcorner" in header else given - step / 2

        width, height = count(entry("ncols")), count(entry("nrows"))
        check_size(width, height, header["nrows"])
        step = number(entry("cellsize"))
        if step <= 0:
            raise header["cellsize"].fault("cellsize must be above 0.")
        columns = Axis(edge("x"), step, width)
        rows = Axis(edge("y") + height * step, -step, height)
        missing = None
        if "nodata_value" in header:
            missing = number(header["nodata_value"], may_be_gap=True)
        cells = Numbers.run(source.name, lines)
        if len(cells.values) != width * height:
            raise Line(source.name, cells.lines.max(initial=line.number), "").fault(
                f"the grid ends with {len(cells.values):,} values for {width * height:,} cells. "
                "Export it again."
            )
        cells.values[cells.values == missing] = np.nan
        if np.isnan(cells.values).all():
            raise InputError(f"Every cell of {source.name} is missing. Export it again.")
        return cls(columns, rows, missing, cells)

    @property
    def extent(self) -> list[str]:
        return [
            f"{keyword} {axis.first:.15g} {axis.last:.15g} {abs(axis.step):.15g}"
            for keyword, axis in (("Columns", self.columns), ("Rows", self.rows))
        ]

    def describe(self) -> list[str]:
        """Lines to paste into a parameters file."""
        values = self.cells.values
        lines = [
            f"# Min is {np.nanmin(values)}, max is {np.nanmax(values)}",
            f"# {self.columns.count} columns, {self.rows.count} rows",
            *self.extent,
        ]
        if self.missing is not None and not np.isnan(self.missing):
            lines.append(f"Missingval {self.missing}")
        return lines

    def rasterize(self, parameters: Parameters, variable: Variable) -> list[str]:
        layer = variable.to_bytes(variable.checked(self.cells, parameters.missing))
        layer = layer.reshape(self.rows.count, -1)
        pairs = ((self.rows, parameters.rows), (self.columns, parameters.columns))
        for dimension, (own, wanted) in enumerate(pairs):
            shift = np.sort([own.first, own.last]) - np.sort([wanted.first, wanted.last])
            if own.count != wanted.count or np.abs(shift / own.step).max() > TOLERANCE:
                raise InputError(
                    f"{self.cells.source} is on another grid than the parameters. Resample it, "
                    f"or use its own: {' and '.join(self.extent)}."
                )
            if own.step * wanted.step < 0:  # cells must land where points at their place would
                layer = np.flip(layer, dimension)
        replace_files(layer_files(variable, layer))
        return [describe_layer(variable, layer)]
