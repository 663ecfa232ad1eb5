"""likelymap predict"""

from pathlib import Path
from typing import Annotated

from typer import Argument

from likelymap.cli import options
from likelymap.cli.console import print_results, working


def predict(
    model: Annotated[Path, Argument(metavar="MODEL", help="A model.likelymap from a run.")],
    layers: options.LayerFiles,
    output: options.Folder,
    nodata: options.Nodata = None,
    area: options.Area = None,
    outputs: options.Outputs = None,
    threads: options.Threads = None,
    overwrite: options.Overwrite = False,
    quiet: options.Quiet = False,
) -> None:
    """Map a fitted model onto layers, which are matched by name.

    Example: likelymap predict results/model.likelymap layers_2070/ -o future/
    """
    with working(threads, quiet) as workers:
        from likelymap.data.layers import open_layers
        from likelymap.study.model import load
        from likelymap.study.results import write_results

        summary = write_results(
            load(model),
            open_layers(layers, nodata=options.nodata_codes(nodata), area=area),
            output,
            workers,
            is_training_area=False,
            overwrite=overwrite,
            outputs=outputs,
            inputs=[model],
        )
    if not quiet:
        print_results(summary, output)
