"""likelymap run"""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Context, Option

from likelymap.cli.arguments import (
    Categorical,
    Outputs,
    RecordsFile,
    Scheduler,
    Seed,
    Settings,
    Use,
    named_values,
    python_values,
    settings_of,
)
from likelymap.cli.console import say
from likelymap.cli.groups import Folding, Judging, Reading, Running, Screening, Target, Texts
from likelymap.cli.recipe import RecipeFile
from likelymap.errors import InputError
from likelymap.methods.registry import METHODS
from likelymap.options import (
    FitOptions,
    LearningOptions,
    SamplingOptions,
    UnusedOptions,
    refuse_unused,
)

if TYPE_CHECKING:
    from likelymap.data.records import Records


@dataclass
class Learning:
    """The options of a fit that must be parsed."""

    method: Annotated[
        Texts,
        Option(
            metavar="NAME",
            help=f"auto (the default), {', '.join(METHODS)}. Repeated, they are compared, and the "
            "first is mapped.",
        ),
    ] = None
    settings: Settings = None
    tune: Annotated[
        bool, Option("--tune", help="Choose among the usual settings, in every fold.")
    ] = False
    candidates: Annotated[
        Texts, Option("--try", metavar="NAME=A,B,C", help="Choose among these, in every fold.")
    ] = None

    @property
    def keywords(self) -> dict[str, Any]:
        grid = named_values("--try", self.candidates, python_values)
        if grid and self.tune:
            refuse_unused(["tune"], "for the usual settings, and --try names others in their place")
        return {
            "method": self.method or LearningOptions.method,
            "settings": settings_of("--set", self.settings),
            "tune": grid or self.tune,
        }


@dataclass
class Fitting:
    """The options of a fit that go to it as they are."""

    use: Use = None
    categorical: Categorical = None
    buffer: Annotated[
        float | None, Option(metavar="METRES", help="Work only this near the records.")
    ] = None
    thin: Annotated[float | None, Option(metavar="METRES", help="Keep records this far apart.")] = (
        None
    )
    background: Annotated[
        int | None,
        Option(
            metavar="N",
            help=f"Background cells for presences; {SamplingOptions.background:,} by default.",
        ),
    ] = None
    target_group: Annotated[
        Path | None,
        Option(
            "--target-group",
            "--background-table",
            metavar="RECORDS",
            help="Take the background from these places.",
        ),
    ] = None
    effort: Annotated[
        str | None,
        Option(metavar="RASTER", help="Draw the background in proportion to survey effort."),
    ] = None
    select: Annotated[
        bool, Option("--select", help="Choose layers by forward selection, in every fold.")
    ] = False
    max_correlation: Annotated[
        float | None, Option(metavar="R", help="Drop layers that are more alike than this.")
    ] = None
    noise_test: Annotated[
        int, Option(metavar="N", help="Repeat everything on N sets of unrelated layers.")
    ] = FitOptions.noise_test
    threshold: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="For the binary map: max-tss (the default), 10th-percentile or a score.",
        ),
    ] = None
    seed: Seed = FitOptions.seed
    outputs: Outputs = None
    hide_records: Annotated[
        bool,
        Option("--hide-records", help="Write only what is safe to send: no record is singled out."),
    ] = False
    scheduler: Scheduler = None


def run(
    context: Context,
    records: RecordsFile,
    layers: Annotated[
        Texts,
        Argument(
            metavar="LAYERS...",
            help="Rasters: files, folders or zips. None, if the records hold their values.",
        ),
    ] = None,
    *,
    target: Target,
    learning: Learning,
    by: Annotated[
        str | None, Option(metavar="COLUMN", help="A run for each species, or other value.")
    ] = None,
    reading: Screening,
    masking: Judging,
    folding: Folding,
    fitting: Fitting,
    running: Running,
) -> None:
    """Fit, validate and map.

    Example: likelymap run samples.csv layers/ --response zinc -o results/

    To repeat a run: likelymap run results/run.toml -o again/
    """
    from likelymap.report.terminal import result_lines
    from likelymap.workflows.batch import run_each
    from likelymap.workflows.run import run

    with running.working() as keywords:
        table = reading.read(records)
        opened = masking.open_any(layers, use=fitting.use)
        keywords |= vars(target) | learning.keywords | vars(folding) | vars(fitting)
        if fitting.target_group:
            keywords["target_group"] = _target_group(fitting.target_group, records, reading)
        recipe: RecipeFile = context.obj
        keywords["recipe_file"] = recipe.path
        while True:
            try:
                if by is None:
                    summary = run(table, opened, **keywords).summary
                else:
                    runs = run_each(table, opened, by=by, **keywords)
                break
            except UnusedOptions as error:
                keywords = recipe.without_unused(keywords, error)
    if by is None:
        running.report(result_lines(summary), summary, recipe.notes)
        return
    for row in runs.itertuples():
        if row.error:
            say(f"{row.value}: failed. {row.error}", error=True)
    running.report(
        [
            f"{row.value}: {row.verdict}, layers {row.layers_verdict}"
            for row in runs.itertuples()
            if not row.error
        ],
        runs.attrs,
        recipe.notes,
    )


def _target_group(path: Path, records: Path, reading: Reading) -> Records:
    """Read as the records are, unless it has its own shapes or lacks their coordinate columns."""
    from likelymap.data.formats import options_for
    from likelymap.data.vector_files import is_vector_file

    alike = replace(reading, where=None, sheet=reading.sheet if path == records else None)
    if "encoding" not in options_for(path):
        alike = replace(alike, encoding=None)
    if alike.sheet is not None or not (path.exists() and is_vector_file(path)):
        try:
            return alike.read(path)
        except InputError:
            if reading.x is None:
                raise
    return replace(alike, x=None, y=None, crs=None).read(path)
