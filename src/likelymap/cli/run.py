"""likelymap run"""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option
from typer.core import TyperCommand

import likelymap.defaults as defaults
from likelymap.cli import options
from likelymap.cli.console import print_results, refusing, say, working
from likelymap.recipes import as_arguments, read_recipe


class TakesRecipe(TyperCommand):
    """A TOML file may stand for the arguments. Options after it replace the file's."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        if args and args[0].lower().endswith(".toml"):
            with refusing():
                recipe = read_recipe(Path(args[0]))
            given = {word.partition("=")[0] for word in args}
            kept = {
                key: value
                for key, value in recipe.items()
                if f"--{key.replace('_', '-')}" not in given
            }
            args = [*as_arguments(kept), *args[1:]]
        return super().parse_args(ctx, args)


def run(
    records: options.RecordsFile,
    output: options.Folder,
    layers: Annotated[
        list[str] | None,
        Argument(
            metavar="LAYERS...",
            help="Rasters: files, folders or zips. None, if the records hold their values.",
        ),
    ] = None,
    response: options.Response = None,
    task: options.Task = None,
    method: Annotated[
        list[str] | None,
        Option(
            metavar="NAME",
            help=(
                "auto (the default), forest, boosting, ensemble, maxent, bioclim, garp, weights "
                "or belief. Repeated, they are compared, and the first is mapped."
            ),
        ),
    ] = None,
    settings: Annotated[
        list[str] | None,
        Option("--set", metavar="NAME=VALUE", help="A method's setting, by its Python name."),
    ] = None,
    tune: Annotated[
        bool, Option("--tune", help="Choose among the usual settings, in every fold.")
    ] = False,
    candidates: Annotated[
        list[str] | None,
        Option("--try", metavar="NAME=A,B,C", help="Choose among these, in every fold."),
    ] = None,
    by: Annotated[
        str | None, Option(metavar="COLUMN", help="A run for each species, or other value.")
    ] = None,
    use: options.Use = None,
    categorical: options.Categorical = None,
    nodata: options.Nodata = None,
    area: options.Area = None,
    buffer: Annotated[
        float | None, Option(metavar="METRES", help="Work only this near the records.")
    ] = None,
    where: options.Where = None,
    thin: Annotated[
        float | None, Option(metavar="METRES", help="Keep records at least this far apart.")
    ] = None,
    x: options.X = None,
    y: options.Y = None,
    crs: options.Crs = None,
    sheet: options.Sheet = None,
    encoding: options.Encoding = None,
    folds: options.FoldScheme = defaults.FOLD_SCHEME,
    fold_count: options.FoldCount = defaults.FOLD_COUNT,
    fold_size: options.FoldSize = None,
    group: options.Group = None,
    time: options.Time = None,
    select: Annotated[
        bool, Option("--select", help="Choose layers by forward selection, in every fold.")
    ] = False,
    max_correlation: Annotated[
        float | None, Option(metavar="R", help="Drop layers that are more alike than this.")
    ] = None,
    noise_test: Annotated[
        int, Option(metavar="N", help="Repeat everything on N sets of unrelated layers.")
    ] = 0,
    background: Annotated[
        int, Option(metavar="N", help="Background cells to draw for presences.")
    ] = defaults.BACKGROUND,
    target_group: Annotated[
        Path | None,
        Option(
            "--target-group",
            "--background-table",
            metavar="RECORDS",
            help="Take the background from these places.",
        ),
    ] = None,
    effort: Annotated[
        str | None,
        Option(metavar="RASTER", help="Draw the background in proportion to survey effort."),
    ] = None,
    threshold: Annotated[
        str, Option(metavar="NAME", help="For the binary map: max-tss, 10th-percentile or a score.")
    ] = defaults.THRESHOLD,
    outputs: options.Outputs = None,
    seed: options.Seed = defaults.SEED,
    threads: options.Threads = None,
    scheduler: options.Scheduler = None,
    overwrite: options.Overwrite = False,
    quiet: options.Quiet = False,
) -> None:
    """Fit, validate and map.

    Example: likelymap run samples.csv layers/ --response zinc -o results/

    To repeat a run: likelymap run results/run.toml -o again/
    """
    with working(threads, quiet) as workers:
        import likelymap as lm

        form: dict[str, Any] = {"x": x, "y": y, "crs": crs, "encoding": encoding}
        table = lm.read_records(records, where=options.pairs("--where", where), sheet=sheet, **form)
        if not layers and (nodata or area):
            raise lm.InputError(
                "--nodata and --area are for layers, and none were given. Leave them out."
            )
        stack = (
            lm.open_layers(layers, nodata=options.nodata_codes(nodata), area=area)
            if layers
            else None
        )
        grid = {
            name: list(map(options.python_value, values.split(",")))
            for name, values in options.pairs("--try", candidates)
        }
        chosen: dict[str, Any] = {
            "response": response,
            "task": task,
            "method": method or defaults.METHOD,
            "settings": {
                name: options.python_value(value)
                for name, value in options.pairs("--set", settings)
            },
            "tune": grid or tune,
            "use": use,
            "categorical": categorical,
            "buffer": buffer,
            "thin": thin,
            "folds": folds,
            "fold_count": fold_count,
            "fold_size": fold_size,
            "group": group,
            "time": time,
            "select": select,
            "max_correlation": max_correlation,
            "noise_test": noise_test,
            "background": background,
            "target_group": target_group
            and _target_group(target_group, sheet if target_group == records else None, form),
            "effort": effort,
            "threshold": threshold,
            "outputs": outputs,
            "seed": seed,
            "threads": threads,
            "scheduler": scheduler,
            "overwrite": overwrite,
            "progress": workers.progress,
        }
        if by is None:
            summary = lm.run(table, stack, output, **chosen).summary
        else:
            runs = lm.run_each(table, stack, output, by, **chosen)
    if by is not None:
        _print_runs(runs, output, quiet)
    elif not quiet:
        print_results(summary, output)


def _target_group(path: Any, sheet: str | None, form: dict[str, Any]) -> Any:
    """Read as the records are, unless it has its own shapes or lacks their coordinate columns."""
    import likelymap as lm
    from likelymap.data.vector_files import is_vector_file

    if sheet is not None or not (Path(path).exists() and is_vector_file(Path(path))):
        try:
            return lm.read_records(path, sheet=sheet, **form)
        except lm.InputError:
            if form["x"] is None:
                raise
    return lm.read_records(path, sheet=sheet, encoding=form["encoding"])


def _print_runs(runs: Any, folder: Path, quiet: bool) -> None:
    for row in runs.itertuples():
        if row.error or not quiet:
            say(f"{row.value}: {row.verdict or 'failed. ' + row.error}", error=bool(row.error))
    if not quiet:
        for note in runs.attrs["notes"]:
            say(f"Note:    {note}")
        say(f"Report:  {folder / 'report.html'}")
