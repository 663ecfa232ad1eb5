"""How far a long map has got, so that it can be carried on with after an interruption."""

import hashlib
import json
import os
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from likelymap.mapping.staging import CHECKPOINT, DRAFTS, replacing
from likelymap.mapping.writer import Draft
from likelymap.version import __version__

SECONDS_BETWEEN = 5.0


class Checkpoints:
    def __init__(self, folder: Path, job: object) -> None:
        """``job`` is all that the maps depend on, or None if that cannot be known."""
        self._folder = folder
        self._path = folder / CHECKPOINT
        self._key = hashlib.sha256(repr((__version__, job)).encode()).hexdigest() if job else None
        self._due = time.monotonic() + SECONDS_BETWEEN

    def resume(self) -> dict[str, Any]:
        """The progress last noted for this very job. Any other job's drafts are removed."""
        noted = json.loads(self._path.read_bytes()) if self._path.exists() else {}
        is_same_job = self._key is not None and noted.get("key") == self._key
        if is_same_job and all((self._folder / name).exists() for name in noted["drafts"]):
            return dict(noted["progress"])
        self.clear()
        return {}

    def note(self, drafts: Sequence[Draft], progress: Mapping[str, object], is_last: bool) -> None:
        start = time.monotonic()
        is_due = start >= self._due or (is_last and self._path.exists())
        if self._key is None or not is_due:
            return
        for draft in drafts:
            draft.save()
            with draft.path.open("rb+") as file:
                os.fsync(file.fileno())  # a power cut must not lose what the note vouches for
        names = [draft.path.name for draft in drafts]
        noted = {"key": self._key, "drafts": names, "progress": progress}
        with replacing(self._path) as path:
            path.write_text(json.dumps(noted), encoding="utf-8")
        # On a slow disk, notes are made less often.
        self._due = time.monotonic() + max(SECONDS_BETWEEN, 20 * (time.monotonic() - start))

    def clear(self) -> None:
        for path in (self._path, *self._folder.glob(DRAFTS)):
            path.unlink(missing_ok=True)
