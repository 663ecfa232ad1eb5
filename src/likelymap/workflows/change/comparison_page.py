"""The report on a map comparison, and its wording."""

import pandas as pd

from likelymap.change.scoring import NO_TEST, Comparison, ComparisonSummary, TocSummary
from likelymap.data.grid import Grid
from likelymap.mapping.palettes import DISTINCT_COLOURS, NOTHING
from likelymap.mapping.writer import PREVIEW_SIZE
from likelymap.report.atlas import Atlas
from likelymap.report.charts import GUIDE, Drawing, Series, plot
from likelymap.report.methods_text import Methods
from likelymap.report.page import Page
from likelymap.report.previews import View
from likelymap.report.wording import number

RIVALS = {"simulated": "Simulation", "distance": "Distance alone", "random": "Random"}
# In the order of agreement.OUTCOMES.
LEGEND = {
    "No change on either map": NOTHING,
    "Hit": "#0072b2",
    "Miss": "#e69f00",
    "Wrong hit": "#333333",
    "False alarm": "#cc79a7",
}
CAPTION = (
    "A hit is change simulated correctly, and a miss is change that was not simulated. A wrong hit "
    "is change simulated as change to another class. A false alarm is simulated change that did "
    "not happen."
)
MOST_CURVES = 12
VERDICTS = {
    "better than both": "places change better than chance and than distance alone",
    "no better than distance": "beats chance, but is not clearly better than distance alone",
    "no better than random": "does not place change clearly better than chance",
    "no change": "cannot be scored, because neither later map shows any change",
}
NO_TEST_SENTENCE = (
    "This is no test: the model was fitted on this change, so it has seen the answer. Simulate "
    "from the later of the fitted maps, and compare with a map of a still later date."
)
SUBJECTS = {"simulation": "The simulation", "one map": "The simulated map"}
STYLES = {"better than both": "skill", "no better than random": "no-skill"}


def verdict_sentence(summary: ComparisonSummary) -> str:
    if summary["verdict"] == NO_TEST:
        return NO_TEST_SENTENCE
    sentence = f"{SUBJECTS[summary['judged']]} {VERDICTS[summary['verdict']]}."
    if summary["verdict"] == "no change":
        return sentence
    ours, distance, chance = _merits(summary)
    return (
        f"{sentence} Its figure of merit is {ours}, against {distance} for distance alone and "
        f"{chance} at random."
    )


def comparison_page(comparison: Comparison, grid: Grid) -> Page:
    summary, tables = comparison.summary, comparison.tables
    step = -(-max(grid.width, grid.height) // PREVIEW_SIZE)
    thinned = comparison.outcomes[::step, ::step]
    labels = dict(enumerate(LEGEND))
    colours = list(LEGEND.values())
    caption = CAPTION
    if summary["judged"] == "simulation":
        caption = f"The first replicate, as an example. {caption}"
    atlas = Atlas(grid, [View("outcomes", "Hits and misses", thinned, caption, labels, colours)])
    parts = {
        "style": STYLES.get(summary["verdict"], "unproven"),
        "rivals": RIVALS,
        "curves": [(area, _toc_plot(area, tables["toc"])) for area in summary["toc"][:MOST_CURVES]],
        "similarity": _similarity_plot(tables["fuzzy_similarity"]),
        "transitions": tables["transitions"].to_dict("records"),
        "methods": _methods(summary),
    }
    title = "Simulated and observed change"
    return Page(
        title, verdict_sentence(summary), atlas, template="change_compare.html", parts=parts
    )


def _merits(summary: ComparisonSummary) -> list[str]:
    return [number(summary["scores"][name]["figure_of_merit"]) for name in RIVALS]


def _toc_plot(area: TocSummary, curves: pd.DataFrame) -> Drawing:
    cells, changed = area["cells"], area["changed"]
    bounds = [0, changed, cells, cells - changed]
    series = [Series("", bounds, [0, changed, changed, 0], style="shaded")]
    rankings = {"model": "Model", "distance": RIVALS["distance"]}
    for (ranking, name), colour in zip(rankings.items(), DISTINCT_COLOURS, strict=False):
        curve = curves[(curves["map"] == area["map"]) & (curves["by"] == ranking)]
        series.append(Series(name, [0, *curve["flagged"]], [0, *curve["hits"]], colour))
    series.append(Series(RIVALS["random"], [0, cells], [0, changed], GUIDE, "dashed"))
    return plot(series, "Hits + false alarms (cells)", "Hits (cells)", is_square=True)


def _similarity_plot(table: pd.DataFrame) -> Drawing:
    series = []
    for (name, label), colour in zip(RIVALS.items(), DISTINCT_COLOURS, strict=False):
        rows = table[table["map"] == name]
        series.append(Series(label, rows["window"], rows["exponential"], colour))
        series.append(Series("", rows["window"], rows["constant"], colour, "dashed"))
    return plot(series, "Window (cells wide)", "Similarity")


def _methods(summary: ComparisonSummary) -> Methods:
    ours, distance, chance = _merits(summary)
    sentences = [
        f"We compared simulated with observed change on {summary['cells']:,} cells with likelymap "
        f"{summary['version']}.",
        "The figure of merit (hits over the sum of hits, misses, wrong hits and false alarms) was "
        f"{ours}, against {distance} for the same amount of change placed nearest to each new "
        f"class, and {chance} for random placing.",
        "The lead in hits over each was given a 95% interval by a jackknife over spatial blocks "
        "that kept patches of observed change whole.",
        "Near misses were measured by reciprocal fuzzy similarity in windows of rising size.",
    ]
    if summary["judged"] == "simulation":
        sentences.insert(1, "Simulated counts were expected values over all possible replicates.")
    if summary["verdict"] == NO_TEST:
        sentences.insert(1, "The model was fitted on this change, so this was not a validation.")
    if summary["toc"]:
        measure = "the total operating characteristic (Pontius and Si 2014)"
        sentences.append(f"Probability maps were assessed by {measure}.")
    return Methods(sentences)
