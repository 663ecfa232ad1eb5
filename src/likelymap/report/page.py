"""A report: one HTML file that needs nothing else."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from importlib.resources import files
from pathlib import Path

import jinja2

from likelymap.exhibits import Exhibit
from likelymap.report import wording
from likelymap.report.advice import change_advice
from likelymap.report.atlas import Atlas, encode_atlas
from likelymap.report.charts import draw_chart
from likelymap.summary import Notes


def _static(name: str) -> str:
    return (files("likelymap.report") / "static" / name).read_text(encoding="utf-8")


TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("likelymap.report"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
TEMPLATES.filters |= {"number": wording.number, "count": "{:,}".format, "drawn": draw_chart}
TEMPLATES.globals |= {"wording": wording, "change_advice": change_advice, "static": _static}
TEMPLATES.policies["json.dumps_kwargs"] = {"separators": (",", ":")}


@dataclass(frozen=True, eq=False)
class Page:
    """A lead, the map, exhibits and notes. Other templates extend that, with ``parts`` to show."""

    title: str
    lead: str
    atlas: Atlas | None = None
    exhibits: Sequence[Exhibit] = ()
    template: str = "page.html"
    parts: Mapping[str, object] = field(default_factory=dict)
    summary: Notes | None = None  # to show in place of the results' own


def write_page(path: Path, page: Page, summary: Notes) -> None:
    path.write_text(page_text(page, summary), encoding="utf-8")


def page_text(page: Page, summary: Notes) -> str:
    return TEMPLATES.get_template(page.template).render(
        title=page.title,
        lead=page.lead,
        summary=page.summary or summary,
        atlas=encode_atlas(page.atlas) if page.atlas and page.atlas.views else None,
        exhibits=page.exhibits,
        **page.parts,
    )
