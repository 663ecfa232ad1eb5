"""likelymap aoa"""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import likelymap.defaults as defaults
from likelymap.cli import options
from likelymap.cli.console import say, working


def aoa(
    source: Annotated[Path, Argument(metavar="SOURCE", help="A model.likelymap, or records.")],
    layers: options.LayerFiles,
    output: options.Folder,
    weights: Annotated[
        list[str] | None,
        Option(metavar="NAME=VALUE", help="Each layer's weight, or a CSV file of them."),
    ] = None,
    distance: Annotated[
        str, Option(metavar="NAME", help="euclidean or mahalanobis.")
    ] = "euclidean",
    rule: Annotated[
        str, Option(metavar="NAME", help="The threshold: current, or vignette for that of 2020.")
    ] = "current",
    observed: Annotated[
        str | None, Option(metavar="COLUMN", help="What was observed, for an error profile.")
    ] = None,
    predicted: Annotated[
        str | None,
        Option(metavar="COLUMN", help="What your model predicted while it was held out."),
    ] = None,
    task: options.Task = None,
    next_sites: Annotated[int, Option(metavar="N", help="Suggest N places to sample next.")] = 0,
    outputs: options.Outputs = None,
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
    """Map where a model applies, and why not elsewhere.

    Example: likelymap aoa samples.csv layers/ --weights importance.csv -o area/
    """
    with working(threads, quiet) as workers:
        from likelymap.data.layers import open_layers
        from likelymap.data.records import read_records
        from likelymap.workflows.aoa.area import is_model_file, map_applicability
        from likelymap.workflows.aoa.area_page import area_sentence

        summary = map_applicability(
            source
            if is_model_file(source)
            else read_records(
                source,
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
            ),
            output,
            weights=_weights(weights),
            folds=folds,
            fold_count=fold_count,
            fold_size=fold_size,
            group=group,
            time=time,
            distance=distance,
            rule=rule,
            observed=observed,
            predicted=predicted,
            task=task,
            next_sites=next_sites,
            outputs=outputs,
            seed=seed,
            threads=threads,
            overwrite=overwrite,
            progress=workers.progress,
        )
    if not quiet:
        print_outcome(area_sentence(summary), summary, output)


def _weights(given: list[str] | None) -> Any:
    if not given:
        return None
    if len(given) == 1 and ("=" not in given[0] or Path(given[0][:255]).is_file()):
        return given[0]
    return dict(options.pairs("--weights", [part for text in given for part in text.split(",")]))


def print_outcome(lead: str, summary: dict[str, Any], folder: Path) -> None:
    dropped = summary.get("records", {}).get("dropped", {})
    lines = [
        lead,
        *(f"Dropped: {count:,} records: {reason}" for reason, count in dropped.items()),
        *(f"Note:    {note}" for note in summary["notes"]),
        f"Report:  {folder / 'report.html'}",
    ]
    say("\n".join(lines))
