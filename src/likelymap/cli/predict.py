"""likelymap predict"""

from pathlib import Path
from typing import Annotated

from typer import Option

from likelymap.cli import options
from likelymap.cli.console import print_results, working


def predict(
    model: options.ModelFile,
    layers: options.LayerFiles,
    output: options.Folder,
    baseline: Annotated[
        Path | None,
        Option(
            metavar="DIR",
            help=(
                "Earlier results, to measure gain and loss of range against. By default, the "
                "model's own."
            ),
        ),
    ] = None,
    carry_over: Annotated[
        list[str] | None,
        Option(metavar="LAYERS", help="Take any missing layers from here, unchanged."),
    ] = None,
    ignore_ranges: options.IgnoreRanges = False,
    nodata: options.Nodata = None,
    area: options.Area = None,
    outputs: options.Outputs = None,
    threads: options.Threads = None,
    scheduler: options.Scheduler = None,
    overwrite: options.Overwrite = False,
    quiet: options.Quiet = False,
) -> None:
    """Map a fitted model onto layers, which are matched by name.

    Example: likelymap predict results/model.likelymap layers_2070/ -o future/
    """
    with working(threads, quiet) as workers:
        import likelymap as lm

        summary = lm.predict(
            model,
            lm.open_layers(layers, nodata=options.nodata_codes(nodata), area=area),
            output,
            baseline=baseline,
            carry_over=carry_over,
            ignore_ranges=ignore_ranges,
            outputs=outputs,
            threads=threads,
            scheduler=scheduler,
            overwrite=overwrite,
            progress=workers.progress,
        ).summary
    if not quiet:
        print_results(summary, output)
