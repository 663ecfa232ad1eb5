"""Weights and their tests, for the report."""

import numpy as np
import pandas as pd

from likelymap.exhibits import Chart, Exhibit

MOST_SHOWN = 25
TROUBLING_RATIO = 0.85
MAP_CAPTIONS = {
    "confidence": "The posterior over its standard deviation. Below about 2, the posterior is "
    "hardly different from zero."
}


def exhibits(
    weights: pd.DataFrame,
    factors: dict[str, float],
    overall: dict[str, float],
    pairs: pd.DataFrame,
    held_out: pd.DataFrame,
) -> list[Exhibit]:
    return [
        _prediction_area(held_out),
        Exhibit(
            "Weights of evidence",
            "The map is the posterior probability that a unit of area holds a known event. Events "
            "that nobody has found are not in it, so use it to rank places. A class "
            "with a positive weight has more events than its area suggests. Bars are the "
            "weights used, and lines their 95% intervals, which take events to be independent.",
            files={"weights": weights},
        ),
        *(
            _layer(str(name), table, factors[str(name)])
            for name, table in weights.groupby("layer", sort=False)
        ),
        *([_independence(overall, pairs)] if overall else []),
    ]


def _prediction_area(held_out: pd.DataFrame) -> Exhibit:
    events, others = (held_out["predicted"][held_out["observed"] == label] for label in (1, 0))
    cuts = np.quantile(others, np.linspace(1, 0, 201))
    found, area = (
        1 - np.searchsorted(np.sort(scores), cuts) / len(scores) for scores in (events, others)
    )
    crossing = np.argmax(found >= 1 - area)
    return Exhibit(
        "Prediction and area",
        f"The curves cross where the best {area[crossing]:.0%} of the area holds "
        f"{found[crossing]:.0%} of the held-out events.",
        chart=Chart(
            pd.DataFrame({"Held-out events found": found, "Area left out": 1 - area}, area),
            "Share of the area, best first",
        ),
    )


def _layer(name: str, table: pd.DataFrame, factor: float) -> Exhibit:
    title, text = f"Weights of {name}", ""
    if factor != 1:
        text = f"To allow for noise and for the other layers, they are multiplied by {factor:.2f}."
    if "value" in table and table["value"].notna().all():
        inside = table[table["weight"] == table["weight"].iloc[0]]
        finding = (
            "No cut is significant"
            if len(inside) == len(table)
            else f"The favourable side is {inside['class'].iloc[-1]}"
        )
        curves = table.loc[~table["abnormal"]].set_index("value")[
            ["contrast", "studentised_contrast"]
        ]
        return Exhibit(title, f"{finding}. {text}", chart=Chart(curves, "Cut at"))
    if len(table) > MOST_SHOWN:
        text += f" These are the {MOST_SHOWN} largest weights of {len(table)}."
        table = table.loc[table["weight"].abs().nlargest(MOST_SHOWN).index].sort_values(
            "weight", ascending=False
        )
    bars = table.set_index("class")
    shown = table[
        ["class", "area", "events", "w_plus", "w_minus", "contrast", "studentised_contrast"]
    ]
    if table["abnormal"].any():
        text += " Where a count is empty, as in a class without events, 0 stands for undefined."
    return Exhibit(
        title,
        text,
        shown,
        chart=Chart(bars[["weight"]], "Weight", "bars", 1.96 * bars["sd_weight"].to_numpy()),
    )


def _independence(overall: dict[str, float], pairs: pd.DataFrame) -> Exhibit:
    is_rejected = overall["p"] < 0.05 or overall["ratio"] < TROUBLING_RATIO
    return Exhibit(
        "Are the layers independent?",
        f"Simply added up, the weights expect {overall['expected']:,.1f} events where there are "
        f"{overall['observed']:,.0f} (ratio {overall['ratio']:.2f}; Agterberg-Cheng "
        f"z = {overall['z']:.2f}, p = {overall['p']:.2g}). "
        + (
            "So the layers overlap, and only corrected weights give a true probability. "
            if is_rejected
            else ""
        )
        + "Below, p tests a pair at the events, and the measures of association cover the area.",
        pairs.sort_values("cramer", ascending=False).head(MOST_SHOWN) if len(pairs) else None,
        files={"independence": pd.DataFrame([overall]), "independence_pairs": pairs},
    )
