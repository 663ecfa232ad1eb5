"""Weights and their tests, for the report."""

import numpy as np
import pandas as pd

from likelymap.exhibits import Chart, Exhibit

MOST_SHOWN = 25
TROUBLING_RATIO = 0.85
NOTABLE_DISPERSION = 1.5
SHOWN = ["class", "area", "events", "w_plus", "w_minus", "contrast", "studentised_contrast"]
MAP_CAPTIONS = {
    "posterior_sd": "The uncertainty of the posterior: its standard deviation.",
    "confidence": "The posterior over its standard deviation. Below about 2, the posterior is "
    "hardly different from zero.",
}


def exhibits(
    weights: pd.DataFrame,
    factors: dict[str, float],
    overall: dict[str, float],
    pairs: pd.DataFrame,
    held_out: pd.DataFrame,
) -> list[Exhibit]:
    text = (
        "The map is the posterior probability that a unit of area holds a known event. Events "
        "that nobody has found are not in it, so use it to rank places. A class "
        "with a positive weight has more events than its area suggests. Bars are the "
        "weights used, and lines their 95% intervals."
    )
    if "dispersion" not in weights:
        text += " Those take events to be independent."
    shown = [_prediction_area(held_out)]
    shown.append(Exhibit("Weights of evidence", text, files={"weights": weights}))
    for name, table in weights.groupby("layer", sort=False):
        shown.append(_layer(str(name), table, factors[str(name)]))
    if overall:
        shown.append(_independence(overall, pairs))
    return shown


def _prediction_area(held_out: pd.DataFrame) -> Exhibit:
    events = np.sort(held_out["predicted"][held_out["observed"] == 1])
    others = np.sort(held_out["predicted"][held_out["observed"] == 0])
    cuts = np.quantile(others, np.linspace(1, 0, 201))
    found = 1 - np.searchsorted(events, cuts) / len(events)
    area = 1 - np.searchsorted(others, cuts) / len(others)
    crossing = np.argmax(found >= 1 - area)
    curves = pd.DataFrame({"Held-out events found": found, "Area left out": 1 - area}, area)
    return Exhibit(
        "Prediction and area",
        f"The curves cross where the best {area[crossing]:.0%} of the area holds "
        f"{found[crossing]:.0%} of the held-out events.",
        chart=Chart(curves, "Share of the area, best first"),
        is_safe_to_send=True,
    )


def _layer(name: str, table: pd.DataFrame, factor: float) -> Exhibit:
    title = f"Weights of {name}"
    text = ""
    if factor != 1:
        text = f"To allow for noise and for the other layers, they are multiplied by {factor:.2f}."
    if "dispersion" in table and (dispersion := table["dispersion"].iloc[0]) >= NOTABLE_DISPERSION:
        text += f" As events are clustered, variances are {dispersion:.1f} times the textbook's."
    if "value" in table and table["value"].notna().all():
        inside = table[table["weight"] == table["weight"].iloc[0]]
        finding = "No cut is significant"
        if len(inside) < len(table):
            finding = f"The favourable side is {inside['class'].iloc[-1]}"
        tested = table.loc[~table["abnormal"]].set_index("value")
        curves = tested[["contrast", "studentised_contrast"]]
        return Exhibit(title, f"{finding}. {text}", chart=Chart(curves, "Cut at"))
    if len(table) > MOST_SHOWN:
        text += f" These are the {MOST_SHOWN} largest weights of {len(table)}."
        largest = table["weight"].abs().nlargest(MOST_SHOWN).index
        table = table.loc[largest].sort_values("weight", ascending=False)
    if table["abnormal"].any():
        text += " Where a count is empty, as in a class without events, 0 stands for undefined."
    bars = table.set_index("class")
    chart = Chart(bars[["weight"]], "Weight", "bars", 1.96 * bars["sd_weight"].to_numpy())
    return Exhibit(title, text, table[SHOWN], chart=chart)


def _independence(overall: dict[str, float], pairs: pd.DataFrame) -> Exhibit:
    text = (
        f"Simply added up, the weights expect {overall['expected']:,.1f} events where there are "
        f"{overall['observed']:,.0f} (ratio {overall['ratio']:.2f}; Agterberg-Cheng "
        f"z = {overall['z']:.2f}, p = {overall['p']:.2g}). "
    )
    if overall["p"] < 0.05 or overall["ratio"] < TROUBLING_RATIO:
        text += "So the layers overlap, and only corrected weights give a true probability. "
    text += "Below, p tests a pair at the events, and the measures of association cover the area."
    shown = pairs.sort_values("cramer", ascending=False).head(MOST_SHOWN) if len(pairs) else None
    files = {"independence": pd.DataFrame([overall]), "independence_pairs": pairs}
    return Exhibit("Are the layers independent?", text, shown, files, is_safe_to_send=True)
