"""likelymap run"""

from typing import Annotated

from typer import Option

from likelymap import defaults
from likelymap.cli import options
from likelymap.cli.console import print_results, working
from likelymap.errors import InputError


def run(
    records: options.RecordsFile,
    layers: options.LayerFiles,
    output: options.Folder,
    response: options.Response = None,
    task: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="presence-only, presence-absence, classes or quantity, if the response misleads.",
        ),
    ] = None,
    method: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="auto (the default), forest, garp, weights or belief."),
    ] = None,
    settings: Annotated[
        list[str] | None,
        Option("--set", metavar="NAME=VALUE", help="A method's setting, by its Python name."),
    ] = None,
    use: options.Use = None,
    categorical: options.Categorical = None,
    nodata: options.Nodata = None,
    area: options.Area = None,
    where: options.Where = None,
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
    outputs: options.Outputs = None,
    seed: options.Seed = defaults.SEED,
    threads: options.Threads = None,
    overwrite: options.Overwrite = False,
    quiet: options.Quiet = False,
) -> None:
    """Fit, validate and map.

    Example: likelymap run samples.csv layers/ --response zinc -o results/
    """
    with working(threads, quiet) as workers:
        from likelymap.data.layers import open_layers
        from likelymap.data.records import read_records
        from likelymap.mapping.staging import check_free
        from likelymap.study.fitting import fit
        from likelymap.study.results import RUN_FILES, write_results

        if method and len(method) > 1:
            raise InputError("Give one --method to a run.")
        check_free(output, RUN_FILES, overwrite, [records])
        table = read_records(
            records,
            x=x,
            y=y,
            crs=crs,
            where=options.pairs("--where", where),
            sheet=sheet,
            encoding=encoding,
        )
        stack = open_layers(
            layers, use=use, categorical=categorical, nodata=options.nodata_codes(nodata), area=area
        )
        model = fit(
            table,
            stack,
            response,
            method=method[0] if method else defaults.METHOD,
            settings={
                name: options.python_value(value)
                for name, value in options.pairs("--set", settings)
            },
            task=task,
            folds=folds,
            fold_count=fold_count,
            fold_size=fold_size,
            group=group,
            time=time,
            select=select,
            max_correlation=max_correlation,
            noise_test=noise_test,
            background=background,
            seed=seed,
            threads=threads,
            progress=workers.progress,
        )
        summary = write_results(
            model,
            stack,
            output,
            workers,
            is_training_area=True,
            overwrite=overwrite,
            outputs=outputs,
            inputs=[records],
        )
    if not quiet:
        print_results(summary, output)
