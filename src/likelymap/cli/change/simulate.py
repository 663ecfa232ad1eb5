"""likelymap change simulate"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import likelymap.defaults as defaults
from likelymap.cli import options
from likelymap.cli.console import say, working
from likelymap.errors import InputError


def simulate(
    model: Annotated[
        Path, Argument(metavar="MODEL", help="The folder of a fit, or its model file.")
    ],
    start: Annotated[Path, Argument(metavar="START", help="The land map to start from.")],
    layers: options.LayerFiles,
    output: options.Folder,
    steps: Annotated[
        int | None, Option(metavar="N", help="By default, as many as the fitted period had.")
    ] = None,
    replicates: Annotated[int, Option(metavar="N", help="Runs to summarise as a probability.")] = 1,
    distance: Annotated[
        list[str] | None,
        Option(
            metavar="LAYER=CLASS", help="A layer of metres to a class, to compute anew each step."
        ),
    ] = None,
    matrix: Annotated[
        Path | None, Option(metavar="FILE", help="Dinamica's matrix for one step.")
    ] = None,
    patches: Annotated[
        Path | None, Option(metavar="FILE", help="Dinamica's table of patch sizes.")
    ] = None,
    expander_patches: Annotated[
        Path | None, Option(metavar="FILE", help="The same, for the expander alone.")
    ] = None,
    expander_shares: Annotated[
        Path | None, Option(metavar="FILE", help="Dinamica's table of the expander's shares.")
    ] = None,
    prune_factor: Annotated[
        float, Option(metavar="N", help="Start patches in the best N x demand cells.")
    ] = 10,
    nodata: options.Nodata = None,
    area: options.Area = None,
    ignore_ranges: options.IgnoreRanges = False,
    seed: options.Seed = defaults.SEED,
    threads: options.Threads = None,
    overwrite: options.Overwrite = False,
    quiet: options.Quiet = False,
) -> None:
    """Step a land map ahead with a fitted model.

    Example: likelymap change simulate fitted/ 1991.tif layers/ --steps 8 -o ahead/
    """
    with working(threads, quiet) as workers:
        from likelymap.data.layers import open_layers
        from likelymap.workflows.change.simulate import simulate_change

        codes = {
            name: options.python_value(text) for name, text in options.pairs("--distance", distance)
        }
        if not all(isinstance(code, int) for code in codes.values()):
            raise InputError("--distance takes a layer and a class code, as in dist_built=2.")
        summary = simulate_change(
            model,
            start,
            open_layers(layers, nodata=options.nodata_codes(nodata), area=area),
            output,
            steps=steps,
            replicates=replicates,
            distances=codes,
            matrix=matrix,
            patches=patches,
            expander_patches=expander_patches,
            expander_shares=expander_shares,
            prune_factor=prune_factor,
            ignore_ranges=ignore_ranges,
            seed=seed,
            threads=threads,
            overwrite=overwrite,
            progress=workers.progress,
        ).summary
    if not quiet:
        for one in summary["transitions"]:
            say(
                f"{one['from']} to {one['to']}: "
                f"{one['allocated']:,} of {one['demand']:,} cells allocated"
            )
        for note in summary["notes"]:
            say(f"Note:    {note}")
        say(f"Report:  {output / 'report.html'}")
