"""The result of an inspection, as plain data and as text."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from likelymap.errors import listing
from likelymap.notes import Note
from likelymap.spelling import spelled

Facts = dict[str, Any]


@dataclass(repr=False)
class Inspection:
    """What :func:`inspect` returns. Print it, or read its fields.

    Attributes
    ----------
    grid, area : dict or None
        The layers' common grid, and the study area.
    layers : dict of dict
        By name: each one's range, classes and cells without data.
    records, models : list of dict
        One for each file.
    notes, problems : list of str
        What was assumed, and what would stop a run.

    Examples
    --------
    >>> print(lm.inspect("layers"))  # doctest: +ELLIPSIS
    Layers: 3
      Grid: 40 x 30 cells of 100 x 100, WGS 84 / UTM zone 32N
    ...
    """

    grid: Facts | None = None
    layers: dict[str, Facts] = field(default_factory=dict)
    area: Facts | None = None
    records: list[Facts] = field(default_factory=list)
    models: list[Facts] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)

    def __repr__(self) -> str:
        parts = [_layer_lines(self.grid, self.layers)] if self.grid else []
        if self.area:
            parts.append([f"Study area: {self.area['polygons']:,} polygons, {_system(self.area)}"])
        parts += [*map(_record_lines, self.records), *map(_model_lines, self.models)]
        parts.append([f"Note: {note}" for note in self.notes])
        parts.append([f"A run would stop: {problem}" for problem in self.problems])
        # A line break in a name must not pass for a line of ours.
        return "\n\n".join(
            "\n".join(line.replace("\n", " ") for line in lines) for lines in parts if lines
        )


def _system(facts: Facts) -> str:
    return facts["crs"] or "no coordinate system stated"


def _span(ends: Sequence[float], digits: int = 6) -> str:
    return f"{ends[0]:.{digits}g} to {ends[1]:.{digits}g}"


def _extent(bounds: Sequence[float]) -> str:
    return f"x {_span(bounds[::2], 9)}, y {_span(bounds[1::2], 9)}"


def _cells(grid: Facts) -> str:
    across, down = grid["cell_size"]
    return f"{grid['width']} x {grid['height']} cells of {across:g} x {down:g}, {_system(grid)}"


def _aligned(texts: dict[str, str]) -> Iterator[str]:
    width = min(30, max(map(len, texts), default=0))
    return (f"    {name:{width}}  {text}" for name, text in texts.items())


def _layer_lines(grid: Facts, layers: dict[str, Facts]) -> list[str]:
    return [
        f"Layers: {len(layers):,}",
        f"  Grid: {_cells(grid)}",
        f"  Extent: {_extent(grid['bounds'])}",
        f"  Cells with data in every layer: {grid['cells_with_data']:,}",
        *_aligned({name: "; ".join(_layer_facts(layer)) for name, layer in layers.items()}),
    ]


def _layer_facts(layer: Facts) -> Iterator[str]:
    if classes := layer["classes"]:
        names = (f"{code:.8g} {name}".strip() for code, name in classes.items())
        yield f"classes {listing(names)}"
    else:
        yield _span(layer["range"]) if layer["range"] else "no values"
    if count := layer["cells_without_data"]:
        codes = listing(f"{code:g}" for code in layer["nodata"])
        yield f"no data in {count:,} cells" + (f" (which {codes} would mark)" if codes else "")
    if layer["resampled_from"]:
        yield f"resampled from {_cells(layer['resampled_from'])}"


def _record_lines(records: Facts) -> list[str]:
    pair = records["coordinates"]
    places = f"x from {pair[0]}, y from {pair[1]}" if pair else f"the file's {records['shapes']}"
    if pair and pair[0] == pair[1]:
        places = f"grid references in {pair[0]}"
    lines = [f"Records: {records['name']}", f"  Coordinates: {places}; {_system(records)}"]
    if records["bounds"]:
        lines.append(f"  Extent: {_extent(records['bounds'])}")
    task = f", for the task {records['task']}" if records["task"] else " so far"
    lines.append(f"  Usable: {records['used']:,} of {records['read']:,}{task}")
    for reason, count in records["dropped"].items():
        rows = records["first_dropped_rows"][reason]
        noun = "rows" if len(rows) > 1 else "row"
        more = ", ..." if count > len(rows) else ""
        lines.append(f"    {count:,} dropped: {reason} ({noun} {listing(rows)}{more})")
    if columns := records["columns"]:
        lines.append(f"  Columns, and what each would give as {spelled('response')}:")
        lines += _aligned({name: _column_facts(column) for name, column in columns.items()})
    return lines


def _column_facts(column: Facts) -> str:
    if "refusal" in column:
        return f"refused. {column['refusal']}"
    if "classes" in column:
        return f"classes: {listing(column['classes'], 6)}"
    if "range" in column:
        return f"quantity: {_span(column['range'])}"
    return f"presence-absence: {column['share_present']:.0%} present"


def _model_lines(model: Facts) -> list[str]:
    return [
        f"Model: {model['name']}",
        f"  Task: {model['task']}, by {model['method']}",
        f"  Verdict: {model['verdict']}, layers {model['layers_verdict']}",
        f"  Needs the layers: {listing(model['layers'], 40)}",
    ]
