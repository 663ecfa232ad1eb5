"""Masses and gains, for the report."""

import numpy as np
import pandas as pd

from likelymap.exhibits import Chart, Exhibit

MOST_SHOWN = 25
MASSES = ["site", "no_site", "either"]
BIASES = ["site_bias", "no_site_bias", "moved_by_bias"]
ZONES = (0.1, 0.25, 0.5, 0.75)  # shares of the area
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
            "sites. At 0 the zone is no better than chance. Tied cells stay in one zone.",
            gains,
            files={"gain": gains},
            is_safe_to_send=True,
        ),
        Exhibit(
            "Masses",
            "Each class supports a site, or no site, as far as its count and those of its "
            "neighbours allow. The rest of its mass stays with either. No site means "
            "fewer sites than usual, not none.",
            files={"masses": masses},
        ),
        *(_layer(str(name), table) for name, table in masses.groupby("layer", sort=False)),
    ]


def gain_by_zone(held_out: pd.DataFrame) -> pd.DataFrame:
    """From the ranks of the scores alone.

    Tied cells are taken together, so a zone ends at the score that brings it nearest its size, and
    is named for the size that it has.
    """
    sites = np.sort(held_out["predicted"][held_out["observed"] == 1])
    land = np.sort(held_out["predicted"][held_out["observed"] == 0])
    levels = np.unique(land)
    areas = 1 - np.searchsorted(land, levels) / len(land)
    chosen = np.unique([np.abs(areas - size).argmin() for size in ZONES])[::-1]
    cuts, areas = levels[chosen], areas[chosen]
    found = 1 - np.searchsorted(sites, cuts) / len(sites)
    return pd.DataFrame(
        {
            "zone": [f"best {area:.0%}" if area >= 0.01 else f"best {area:.2%}" for area in areas],
            "score_from": cuts,
            "area_share": areas,
            "site_share": found,
            "gain": 1 - areas / np.where(found > 0, found, np.nan),
        }
    )


def _layer(name: str, table: pd.DataFrame) -> Exhibit:
    text = (
        f"For this layer the {table['sites'].sum():,.0f} sites are worth "
        f"{table['effective_sites'].iloc[0]:,.0f} independent ones."
    )
    is_silent = (table["either"] > 1 - 1e-9).all()
    kept = table["support_kept"].iloc[0] if "support_kept" in table else 1  # older models lack it
    if is_silent:
        text += " No class supports a site or no site, so the layer adds nothing."
    elif kept < 0.995:
        text += f" As they are clustered, it keeps {kept:.0%} of its support."
    if len(table) > MOST_SHOWN:
        text += f" These are the {MOST_SHOWN} most telling classes of {len(table)}."
        table = table.nsmallest(MOST_SHOWN, "either")
    biases = [column for column in BIASES if table[column].abs().max() > 1e-9]
    shown = table[["class", "area_share", "sites", "p", *biases, *MASSES]]
    chart = None if is_silent else Chart(table.set_index("class")[MASSES], "Mass", "bars")
    return Exhibit(f"Masses of {name}", text, shown, chart=chart)
