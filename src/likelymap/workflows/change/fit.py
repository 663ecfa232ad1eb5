"""likelymap change fit"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from threadpoolctl import threadpool_limits

from likelymap.change.calibration import ChangeOptions, change_method, fit_transitions, written
from likelymap.change.change_model import ChangeModel
from likelymap.change.probability_maps import change_outputs
from likelymap.change.stack import Stack, open_land_maps, without_land_maps
from likelymap.data.names import Names
from likelymap.data.opening import LayersLike, open_layers
from likelymap.exchange import dinamica
from likelymap.mapping.painting import Tally
from likelymap.mapping.staging import MODEL
from likelymap.mapping.workers import Progress, Workers
from likelymap.options import changed_options, from_keywords
from likelymap.results.provenance import Command, file_of
from likelymap.results.results import Results, check_folder
from likelymap.summary import ChangeSummary
from likelymap.validation.procedure import Procedure
from likelymap.workflows.change.fit_page import change_page

TRANSITION = {"from": "Transition_From", "to": "Transition_To"}
WEIGHTS_REPORT = TRANSITION | {
    "variable": "Variable",
    "low": "Range_Lower_Limit",
    "high": "Range_Upper_Limit",
    "area": "Possible_Transitions",
    "events": "Executed_Transitions",
    "weight": "Weight_Coefficient",
    "contrast": "Contrast",
    "significant": "Significant",
}
CORRELATION_REPORT = TRANSITION | {
    "first": "First_Variable",
    "second": "Second_Variable",
    "chi_squared": "Chi_2",
    "cramer": "Cramer",
    "contingency": "Contingency",
    "joint_entropy": "Joint_Entropy",
    "joint_uncertainty": "Joint_Uncertainty",
}


def fit_change(
    before: LayersLike,
    after: LayersLike,
    layers: LayersLike,
    folder: str | Path | None = None,
    *,
    categorical: Names = None,
    overwrite: bool = False,
    threads: int | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> ChangeModel:
    """Learn where each class changed into each other, and validate that on spatial folds.

    Parameters
    ----------
    before, after, layers : Layers, or what :func:`open_layers` takes
        Two maps of class codes on one grid, and the layers as they were at the first date.
    folder : str or Path, optional
        Where to write the maps, tables, report and model. Left out, nothing is written.
    categorical, overwrite, threads, progress : list, bool, int, callable
        As for :func:`run`.
    **options : dict
        ``settings``, ``fold_count`` and ``seed`` as for :func:`fit`, and any of those below.

    Returns
    -------
    ChangeModel

    Other Parameters
    ----------------
    transitions : str or list of tuple, optional
        As ``"1:2,1:3"`` or ``[(1, 2), (1, 3)]``; all that occur by default.
    steps : int, default=1
        How many steps of a simulation the period spans, such as its years.
    method : str or estimator, default="weights"
        As for :func:`fit`. Any of the settings ``increment``, ``minimum_delta``, ``maximum_delta``
        and ``tolerance_angle`` turns on Dinamica EGO's ranges.
    non_events : {"all", "stayed"}, default="all"
        Compare a transition's cells with all others of their class, or those that stayed.
    like_dinamica : bool, default=False
        Its ranges, prior odds of 1, zero for abnormal weights, and no correction.
    fix_abnormal_weights : bool, default=False
        Dinamica's very large weights for ranges with an empty count.
    ranges, weights : str or Path, optional
        A ``.dcf`` or CSV file from which to take the ranges alone, or the weights too.

    References
    ----------
    Bonham-Carter (1994), chapter 9, on weights of evidence.

    Examples
    --------
    >>> model = lm.fit_change("before.tif", "after.tif", "layers")
    >>> model, model.summary["validation"]["verdict"]
    (ChangeModel(weights, 1 transitions), 'skill')
    """
    chosen = from_keywords(ChangeOptions, options)
    workers = Workers(threads, progress)
    check_folder(folder, overwrite, [MODEL])
    procedure = Procedure(*change_method(chosen), chosen.seed, workers)
    maps = open_land_maps(before, after)
    opened = open_layers(layers, categorical=categorical).judged(workers)
    drivers, notes = without_land_maps(opened, maps, workers)
    if not getattr(procedure.estimator, "takes_directions", False):
        drivers = drivers.with_components()
    stack = Stack.of(maps, drivers.for_method(procedure.estimator))
    with threadpool_limits(1):
        model = fit_transitions(stack, procedure, chosen, notes)
    if folder is None:
        return model

    recipe = {"before": file_of(before), "after": file_of(after), **changed_options(chosen)}
    recipe |= {"ranges": file_of(chosen.ranges), "weights": file_of(chosen.weights)}
    if chosen.transitions:
        recipe["transitions"] = ",".join(written((one.start, one.end) for one in model.transitions))
    results = Results(
        command=Command.of("change fit", [stack, drivers], recipe | {"seed": chosen.seed}),
        findings=model.summary,
        page=partial(change_page, model, stack.grid),
        workers=workers,
        tables={"transition_counts": model.tables["counts"]},
        layers=replace(Stack.of(maps[:1], stack.drivers), starts=model.starts),
        outputs=change_outputs(model),
        complete=partial(_with_tally, model),
        files=_dinamica_files(model.tables),
        model=model,
    )
    return replace(model, summary=results.write(folder, overwrite=overwrite))


def _with_tally(model: ChangeModel, summary: ChangeSummary, tally: Tally) -> ChangeSummary:
    summary["applicability"] = {
        "thresholds": {str(start): area.threshold_ for start, area in model.areas.items()},
        "share_inside": tally.share("applicable"),
    }
    return summary


def _dinamica_files(tables: dict[str, pd.DataFrame]) -> dict[str, Callable[[Path], None]]:
    files: dict[str, Callable[[Path], None]] = {
        "matrix_single_step.csv": partial(dinamica.write_matrix, tables["single_step"]),
        "matrix_multi_step.csv": partial(dinamica.write_matrix, tables["multi_step"]),
        "expander_patches.csv": partial(dinamica.write_patches, tables["expander"]),
        "patcher_patches.csv": partial(dinamica.write_patches, tables["patcher"]),
        "expander_shares.csv": partial(dinamica.write_expander_shares, tables["shares"]),
    }
    if "weights" not in tables:
        return files
    for name, columns in (("weights", WEIGHTS_REPORT), ("correlation", CORRELATION_REPORT)):
        report = tables[name][list(columns)].rename(columns=columns)
        files[f"{name}_report.csv"] = partial(dinamica.write_dinamica_table, report)
    # Dinamica names a variable by its map and its layer.
    weights = tables["weights"].assign(variable="layers/" + tables["weights"]["variable"])
    files["weights.dcf"] = partial(dinamica.write_weights, weights)
    files["ranges.dcf"] = partial(dinamica.write_weights, weights.assign(weight=0.0))
    return files
