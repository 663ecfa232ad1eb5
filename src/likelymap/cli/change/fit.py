"""likelymap change fit"""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import likelymap.defaults as defaults
from likelymap.cli import options
from likelymap.cli.console import say, working


def fit(
    before: Annotated[Path, Argument(metavar="BEFORE", help="The earlier map of class codes.")],
    after: Annotated[Path, Argument(metavar="AFTER", help="The later one, on the same grid.")],
    layers: options.LayerFiles,
    output: options.Folder,
    transitions: Annotated[
        str | None, Option(metavar="1:2,1:3", help="All that occur by default.")
    ] = None,
    steps: Annotated[int, Option(metavar="N", help="Steps between the maps, such as years.")] = 1,
    method: Annotated[
        str, Option(metavar="NAME", help="weights, or any method of run.")
    ] = "weights",
    settings: Annotated[
        list[str] | None,
        Option("--set", metavar="NAME=VALUE", help="A method's setting, by its Python name."),
    ] = None,
    increment: Annotated[
        list[str] | None,
        Option(metavar="LAYER=STEP", help="Find Dinamica's ranges, in such steps."),
    ] = None,
    minimum_delta: Annotated[
        float | None, Option(metavar="CELLS", help="For Dinamica's ranges: 1.")
    ] = None,
    maximum_delta: Annotated[
        float | None, Option(metavar="CELLS", help="For Dinamica's ranges: 500000.")
    ] = None,
    tolerance_angle: Annotated[
        float | None, Option(metavar="DEGREES", help="For Dinamica's ranges: 5.")
    ] = None,
    ranges: Annotated[
        Path | None, Option(metavar="FILE", help="Take the ranges from a .dcf or CSV file.")
    ] = None,
    weights: Annotated[
        Path | None, Option(metavar="FILE", help="Map the weights of a .dcf or CSV file.")
    ] = None,
    non_events: Annotated[
        str,
        Option(
            metavar="all|stayed", help="The cells of its class that a transition is compared with."
        ),
    ] = "all",
    fix_abnormal_weights: Annotated[
        bool, Option("--fix-abnormal-weights", help="Dinamica's large weights for empty counts.")
    ] = False,
    like_dinamica: Annotated[
        bool,
        Option(
            "--like-dinamica", help="Its ranges, prior odds 1, abnormal weights 0, no correction."
        ),
    ] = False,
    use: options.Use = None,
    categorical: options.Categorical = None,
    nodata: options.Nodata = None,
    area: options.Area = None,
    fold_count: Annotated[int, Option(metavar="N", help="How many folds.")] = defaults.FOLD_COUNT,
    seed: options.Seed = defaults.SEED,
    threads: options.Threads = None,
    overwrite: options.Overwrite = False,
    quiet: options.Quiet = False,
) -> None:
    """Learn where land changed, and map each transition's probability.

    Example: likelymap change fit 1985.tif 1991.tif layers/ -o fitted/
    """
    with working(threads, quiet) as workers:
        from likelymap.data.layers import open_layers
        from likelymap.report.wording import applicability_sentence, number
        from likelymap.workflows.change.fit import fit_change

        texts = options.pairs("--set", settings)
        texts += [
            (f"increment.{name}", step) for name, step in options.pairs("--increment", increment)
        ]
        chosen: dict[str, Any] = {name: options.python_value(text) for name, text in texts}
        limits = {
            "minimum_delta": minimum_delta,
            "maximum_delta": maximum_delta,
            "tolerance_angle": tolerance_angle,
        }
        summary = fit_change(
            before,
            after,
            open_layers(
                layers,
                use=use,
                categorical=categorical,
                nodata=options.nodata_codes(nodata),
                area=area,
            ),
            output,
            transitions=transitions,
            steps=steps,
            method=method,
            settings=chosen | {name: value for name, value in limits.items() if value is not None},
            non_events=non_events,
            like_dinamica=like_dinamica,
            fix_abnormal_weights=fix_abnormal_weights,
            ranges=ranges,
            weights=weights,
            fold_count=fold_count,
            seed=seed,
            threads=threads,
            overwrite=overwrite,
            progress=workers.progress,
        ).summary
    if not quiet:
        for one in summary["transitions"]:
            validation = one["validation"]
            say(
                f"{one['from']} to {one['to']}: {validation['verdict']}, "
                f"AUC {number(validation['scores']['auc'])} "
                f"({one['changed']:,} of {one['cells']:,} cells changed)"
            )
        say(applicability_sentence(summary))
        for note in summary["notes"]:
            say(f"Note:    {note}")
        say(f"Report:  {output / 'report.html'}")
