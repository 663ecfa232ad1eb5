"""Which painted maps a report shows, and what it says of each."""

from collections.abc import Mapping
from dataclasses import replace

from likelymap.mapping.painting import Painted
from likelymap.mapping.styles import legend_of
from likelymap.report.previews import View
from likelymap.report.wording import number

TITLES = {
    "binary": "Range",
    "applicable": "Applicability",
    "dissimilarity_presences": "Unlike the presences",
    "interval_lower": "Interval, lower end",
    "interval_upper": "Interval, upper end",
    "mess": "MESS",
    "exdet": "ExDet",
}
AREA_CAPTIONS = {
    "dissimilarity": "How unlike the training data each place is.",
    "applicable": "The held-out scores, good or bad, apply inside. Outside, the error is unknown.",
    "why_outside": "Why a place is outside the area of applicability.",
    "expected_error": "The held-out error of equally dissimilar records. Outside, it is unknown.",
    "point_density": "How many training records lie within the threshold.",
    "mess": "MESS is below 0 where a layer is beyond its range at the records.",
    "exdet": "ExDet is below 0 beyond a layer's range, and above 1 for a new combination.",
}
VEILED = ("prediction", "binary", "range_change")


def painted_views(painted: Painted, captions: Mapping[str, str]) -> list[View]:
    """A view for each caption whose map was painted, in the captions' order."""
    return [_view(painted, name, text) for name, text in captions.items() if name in painted.files]


def _view(painted: Painted, name: str, caption: str) -> View:
    tags, values = painted.files[name].tags, painted.previews[name]
    title = TITLES.get(name, name.replace("_", " ").capitalize())
    view = View(name, title, values, caption, legend_of(tags))
    if name in VEILED and "applicable" in painted.previews:
        return replace(view, veiled=painted.previews["applicable"] == 0)
    if name == "mess":
        return replace(view, veiled=values < 0, veil_meaning="Below 0")
    if name == "exdet":
        return replace(view, veiled=(values < 0) | (values > 1), veil_meaning="Below 0 or above 1")
    if name == "dissimilarity" and "THRESHOLD" in tags:
        threshold = float(tags["THRESHOLD"])
        meaning = (
            f"The area of applicability reaches up to {number(threshold)}."
            if threshold
            else "Most held-out rows had an exact twin in training, so the threshold is 0: only "
            "places just like some training row are inside the area of applicability."
        )
        return replace(view, mark=threshold, caption=f"{caption} {meaning}")
    return view
