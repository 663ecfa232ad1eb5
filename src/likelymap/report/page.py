"""A report: one HTML file that needs nothing else."""

from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2

from likelymap.exhibits import Exhibit
from likelymap.report import wording
from likelymap.report.atlas import Atlas, encode_atlas
from likelymap.report.charts import draw_chart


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
TEMPLATES.globals |= {"wording": wording, "static": _static}
TEMPLATES.policies["json.dumps_kwargs"] = {"separators": (",", ":")}


def write_page(
    path: Path,
    title: str,
    lead: str,
    summary: dict[str, Any],
    atlas: Atlas | None = None,
    exhibits: Sequence[Exhibit] = (),
    template: str = "page.html",
    **parts: Any,
) -> None:
    """A lead, the map, exhibits and notes. Other templates extend that, with ``parts`` to show."""
    page = TEMPLATES.get_template(template).render(
        title=title,
        lead=lead,
        summary=summary,
        atlas=encode_atlas(atlas) if atlas and atlas.views else None,
        exhibits=exhibits,
        **parts,
    )
    path.write_text(page, encoding="utf-8")
