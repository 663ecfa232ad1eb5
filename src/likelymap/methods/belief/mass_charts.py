"""Masses and gains, for the report."""

import numpy as np
import pandas as pd

from likelymap.exhibits import Chart, Exhibit

MOST_SHOWN = 25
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
    sites, land = (
        held_out["predicted"][held_out["observed"] == label].to_numpy() for label in (1, 0)
    )
    cuts = np.quantile(land, 1 - np.array(list(ZONES.values())), method="higher")
    area, found = ((scores[:, None] >= cuts).mean(axis=0) for scores in (land, sites))
    table = pd.DataFrame(
        {"zone": list(ZONES), "score_from": cuts, "area_share": area, "site_share": found}
    )
    return table[found > 0].assign(gain=lambda zones: 1 - zones["area_share"] / zones["site_share"])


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
    biases = [
        column
        for column in ("site_bias", "no_site_bias", "moved_by_bias")
        if table[column].abs().max() > 1e-9
    ]
    chart = Chart(table.set_index("class")[["site", "no_site", "either"]], "Mass", "bars")
    return Exhibit(
        f"Masses of {name}",
        text,
        table[["class", "area_share", "sites", "p", *biases, "site", "no_site", "either"]],
        chart=None if is_silent else chart,
    )
