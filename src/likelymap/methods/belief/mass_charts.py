"""Masses and gains, for the report."""

import numpy as np
import pandas as pd

from likelymap.exhibits import Chart, Exhibit

MOST_SHOWN = 25
MASSES = ["site", "no_site", "either"]
BIASES = ["site_bias", "no_site_bias", "moved_by_bias"]
ZONES = {"best 10%": 0.1, "best 25%": 0.25, "best 50%": 0.5, "best 75%": 0.75}
MAP_CAPTIONS = {
    "belief": "Belief: the support that the evidence commits to a site.",
    "ignorance": "Ignorance: what the evidence leaves open. Belief plus this is the plausibility.",
    "conflict": "Conflict: how far the layers contradict each other.",
    "survey_priority": "Survey priority: how far ignorance would fall if all land were examined, "
    "and twice as many sites were found in the same proportions.",
}


def exhibits(masses: pd.DataFrame, held_out: pd.DataFrame) -> list[Exhibit]:
    gains = gain_by_zone(held_out)
    return [
        Exhibit(
            "Gain by zone",
            "Kvamme's gain is 1 minus a zone's share of the area over its share of the held-out "
            "sites. At 0 the zone is no better than chance. Tied scores can make a zone larger.",
            gains,
            files={"gain": gains},
            is_safe_to_send=True,
        ),
        Exhibit(
            "Masses",
            "Each class supports a site, or no site, as far as its count allows. The rest of its "
            "mass stays with either. No site means fewer sites than usual, not none.",
            files={"masses": masses},
        ),
        *(_layer(str(name), table) for name, table in masses.groupby("layer", sort=False)),
    ]


def gain_by_zone(held_out: pd.DataFrame) -> pd.DataFrame:
    sites = held_out["predicted"][held_out["observed"] == 1].to_numpy()
    land = held_out["predicted"][held_out["observed"] == 0].to_numpy()
    cuts = np.quantile(land, 1 - np.array(list(ZONES.values())), method="higher")
    table = pd.DataFrame({"zone": list(ZONES), "score_from": cuts})
    table["area_share"] = (land[:, None] >= cuts).mean(axis=0)
    table["site_share"] = (sites[:, None] >= cuts).mean(axis=0)
    table["gain"] = 1 - table["area_share"] / table["site_share"]
    return table[table["site_share"] > 0]


def _layer(name: str, table: pd.DataFrame) -> Exhibit:
    text = (
        f"For this layer the {table['sites'].sum():,.0f} sites are worth "
        f"{table['effective_sites'].iloc[0]:,.0f} independent ones."
    )
    is_silent = (table["either"] > 1 - 1e-9).all()
    if is_silent:
        text += " No class supports a site or no site, so the layer adds nothing."
    if len(table) > MOST_SHOWN:
        text += f" These are the {MOST_SHOWN} most telling classes of {len(table)}."
        table = table.nsmallest(MOST_SHOWN, "either")
    biases = [column for column in BIASES if table[column].abs().max() > 1e-9]
    shown = table[["class", "area_share", "sites", "p", *biases, *MASSES]]
    chart = None if is_silent else Chart(table.set_index("class")[MASSES], "Mass", "bars")
    return Exhibit(f"Masses of {name}", text, shown, chart=chart)
