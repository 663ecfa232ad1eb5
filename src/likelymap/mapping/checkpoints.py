"""How far a long map has got, so that it can be carried on with after an interruption."""

import hashlib
import json
import os
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from likelymap.mapping.staging import CHECKPOINT, DRAFTS, replacing
from likelymap.mapping.writer import Draft
from likelymap.version import __version__

SECONDS_BETWEEN = 5.0


class Checkpoints:
    def __init__(self, folder: Path, job: object) -> None:
        """``job`` is all that the maps depend on, or None if that cannot be known."""
        self._folder, self._path = folder, folder / CHECKPOINT
        self._key = job and hashlib.sha256(repr((__version__, job)).encode()).hexdigest()
        self._due = time.monotonic() + SECONDS_BETWEEN

    def resume(self) -> dict[str, Any]:
        """The progress last noted for this very job. Any other job's drafts are removed."""
        noted = json.loads(self._path.read_bytes()) if self._path.exists() else {}
        if (
            self._key
            and noted.get("key") == self._key
            and all((self._folder / name).exists() for name in noted["drafts"])
        ):
            return dict(noted["progress"])
        self.clear()
        return {}

    def note(self, drafts: Sequence[Draft], progress: dict[str, Any], is_last: bool) -> None:
        if not self._key or (
            time.monotonic() < self._due and not (is_last and self._path.exists())
        ):
            return
        start = time.monotonic()
        for draft in drafts:
            draft.save()
            with draft.path.open("rb+") as file:
                os.fsync(file.fileno())  # a power cut must not lose what the note vouches for
        noted = {
            "key": self._key,
            "drafts": [draft.path.name for draft in drafts],
            "progress": progress,
        }
        with replacing(self._path) as path:
            path.write_text(json.dumps(noted), encoding="utf-8")
        # On a slow disk, notes are made less often.
        self._due = time.monotonic() + max(SECONDS_BETWEEN, 20 * (time.monotonic() - start))

    def clear(self) -> None:
        for path in (self._path, *self._folder.glob(DRAFTS)):
            path.unlink(missing_ok=True)
