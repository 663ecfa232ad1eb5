"""A folder of results that hide their records must hold nothing else that shows them."""

import json
from pathlib import Path

from likelymap.errors import InputError, listing
from likelymap.mapping.staging import SUMMARY
from likelymap.recipes import Recipe
from likelymap.spelling import spelled

RECORDS_HIDDEN = "records-hidden"  # the code of the note that such results carry


def check_safe_to_send(folder: str | Path | None, recipe: Recipe) -> None:
    """Overwriting would not do, since it keeps a model, its tables, and the folders of a batch."""
    if folder is None:
        return
    home = Path(folder).resolve()
    given = [recipe.get(name) for name in ("records", "target_group")]
    records = [path.resolve() for path in given if isinstance(path, Path)]
    found = [path for path in records if path.is_relative_to(home)]
    found += home.rglob("*.likelymap")
    found += [path for path in home.rglob(SUMMARY) if not _hides_records(path)]
    if found:
        names = listing(sorted(path.relative_to(home).as_posix() for path in found))
        raise InputError(
            f"{folder} would not be safe to send, as it holds the records, or results that show "
            f"them: {names}. Choose a new folder with {spelled('folder')}."
        )


def _hides_records(summary: Path) -> bool:
    try:
        return RECORDS_HIDDEN in json.loads(summary.read_bytes())["note_codes"]
    except OSError, ValueError, LookupError, TypeError:
        return False
