"""A model's results: its maps, what they add to its summary, and its report."""

from dataclasses import replace
from functools import partial

from likelymap.data.layers import Layers
from likelymap.data.names import Names
from likelymap.mapping.painting import Tally
from likelymap.mapping.workers import Workers
from likelymap.methods.contract import Method
from likelymap.model.maps import BASELINE, RANGE_CHANGES
from likelymap.model.model import Model
from likelymap.model.response_curves import response_curves
from likelymap.report.model_report import ModelReport
from likelymap.results.provenance import Command
from likelymap.results.results import Results
from likelymap.summary import Summary, add_notes


def model_results(
    model: Model,
    command: Command,
    layers: Layers | None,
    outputs: Names,
    workers: Workers,
    hides_records: bool,
) -> Results[Summary]:
    """For layers that are already matched. The tables are those that explain the model.

    ``hides_records`` sees to those tables and the page. The maps are the caller's to hide.
    """
    method = model.predictor.estimator
    curves = response_curves(model.maps, hides_records)
    exhibits = []
    if isinstance(method, Method):
        exhibits = method.exhibits(list(model.summary["classes"]), model.tested)
    if hides_records:
        exhibits = [exhibit for exhibit in exhibits if exhibit.is_safe_to_send]
    tables = {name: table for exhibit in exhibits for name, table in exhibit.files.items()}
    tables["response_curves"] = curves
    is_carried = command.name == "predict"
    if is_carried:  # the tables belong to the run, so they are neither written nor named
        tables = {}
        exhibits = [replace(exhibit, files={}) for exhibit in exhibits]
    grid = None if layers is None else layers.grid
    report = ModelReport(
        model.options, model.tested, curves, exhibits, grid, hides_records, is_carried
    )
    results = Results(
        command=command,
        findings=model.summary,
        page=report.page,
        workers=workers,
        tables=tables,
    )
    if layers is None:
        return results
    return replace(
        results,
        findings=add_notes(model.summary, layers.notes),
        layers=layers,
        outputs=model.maps.outputs(outputs, has_baseline=BASELINE in layers.names),
        complete=partial(with_tally, model),
        signature=model.maps.fingerprint,
    )


def with_tally(model: Model, summary: Summary, tally: Tally) -> Summary:
    summary["cells"] = tally.cells
    share = tally.share("applicable") if "applicable" in tally.coded else None
    summary["applicability"]["share_inside"] = share
    if "binary" in summary:
        summary["binary"]["km2"] = tally.km2("binary") if "binary" in tally.coded else None
    if "binary" in tally.graded:
        _, perhaps, surely = (area / 1e6 for area in tally.graded["binary"][:3])
        summary["binary"]["km2_interval"] = [surely, surely + perhaps]
    if "range_change" in tally.coded:
        changes = RANGE_CHANGES.items()
        summary["range_change_km2"] = {
            name: tally.km2("range_change", code) for code, name in changes
        }
    if tally.was_resumed:
        summary["resumed"] = True
    return add_notes(summary, model.maps.unseen_classes(tally.classes))
