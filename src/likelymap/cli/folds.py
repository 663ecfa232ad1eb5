"""likelymap folds"""

from typing import Annotated

from typer import Argument

import likelymap.defaults as defaults
from likelymap.cli import options
from likelymap.cli.aoa import print_outcome
from likelymap.cli.console import working
from likelymap.errors import InputError


def folds(
    records: options.RecordsFile,
    output: options.Folder,
    layers: Annotated[
        list[str] | None, Argument(metavar="[LAYERS...]", help="Rasters of the area to be mapped.")
    ] = None,
    response: options.Response = None,
    task: options.Task = None,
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
    categorical: options.Categorical = None,
    use: options.Use = None,
    nodata: options.Nodata = None,
    area: options.Area = None,
    seed: options.Seed = defaults.SEED,
    threads: options.Threads = None,
    overwrite: options.Overwrite = False,
    quiet: options.Quiet = False,
) -> None:
    """Split records into folds, for any model.

    Example: likelymap folds samples.csv layers/ --folds hexagons -o folds/
    """
    with working(threads, quiet) as workers:
        from likelymap.data.layers import open_layers
        from likelymap.data.records import read_records
        from likelymap.workflows.folds import folds_sentence, write_folds

        if not layers and (use or categorical or nodata or area):
            raise InputError("--use, --categorical, --nodata and --area need layers. Name them.")
        summary = write_folds(
            read_records(
                records,
                x=x,
                y=y,
                crs=crs,
                where=options.pairs("--where", where),
                sheet=sheet,
                encoding=encoding,
            ),
            open_layers(
                layers,
                use=use,
                categorical=categorical,
                nodata=options.nodata_codes(nodata),
                area=area,
            )
            if layers
            else None,
            output,
            response=response,
            task=task,
            folds=folds,
            fold_count=fold_count,
            fold_size=fold_size,
            group=group,
            time=time,
            seed=seed,
            threads=threads,
            overwrite=overwrite,
            progress=workers.progress,
        )
    if not quiet:
        print_outcome(folds_sentence(summary), summary, output)
