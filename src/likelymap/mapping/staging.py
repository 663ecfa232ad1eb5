"""Results reach their final names only when all of them are whole, and replace only our own."""

import json
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

import filelock

from likelymap.errors import InputError, listing
from likelymap.mapping.inventory import Inventory
from likelymap.mapping.styles import is_own_style
from likelymap.notes import Note
from likelymap.spelling import spelled
from likelymap.summary import add_notes

SUMMARY, REPORT, MODEL = "summary.json", "report.html", "model.likelymap"
UNFINISHED = ".likelymap-unfinished"
# What an interrupted map leaves in the stage, for the next run to carry on with.
CHECKPOINT, DRAFTS = "checkpoint", "*.draft"
# What a GIS keeps beside a map: it would go on showing the old map's pyramids and range.
CACHES = (".aux.xml", ".ovr")
KEPT = "kept-"  # with a number, the folder for edited results; no run of a batch is named so
FILES_KEPT = "files-kept"  # the code of the note that says so


class Destination:
    """A results folder. Making one checks the names that are known, before the work starts."""

    def __init__(
        self, folder: str | Path, names: Iterable[str], overwrite: bool, inputs: Iterable[Path] = ()
    ) -> None:
        self.folder = Path(folder)
        self.notes: list[Note] = []  # on what was kept aside, once the results are in place
        self._overwrite = overwrite
        self._inputs: list[Path] = []
        self.check(names, inputs)

    def check(self, names: Iterable[str], inputs: Iterable[Path] = ()) -> None:
        """Refuse to replace our results unless asked to, and inputs and others' files even then."""
        self._inputs += inputs
        folder = self.folder
        option = spelled("folder")
        if folder.exists() and not folder.is_dir():
            raise InputError(
                f"{folder} is a file, and results need a folder. Choose another with {option}."
            )
        existing = [folder / name for name in names if (folder / name).exists()]
        inventory = Inventory.of(folder / SUMMARY)
        for path in existing:
            if path.is_dir() or self._is_input(path):
                kind = "a folder" if path.is_dir() else "one of the inputs"
                raise InputError(
                    f"{path} is {kind}, and would be replaced. Choose another folder with {option}."
                )
        if foreign := [path.name for path in existing if not inventory.is_own(path)]:
            raise InputError(
                f"{folder} holds {listing(foreign)}, which likelymap did not write and will not "
                "replace. Move what is yours, or choose another place."
            )
        if existing and not self._overwrite:
            at_stake = [path.name for path in existing]
            if SUMMARY in at_stake:  # a new summary outdates all that the old one lists
                at_stake += sorted(
                    inventory.listed, key=lambda name: (not name.endswith(".tif"), name)
                )
            raise InputError(
                f"{folder} already holds {listing(dict.fromkeys(at_stake))}. Pass "
                f"{spelled('overwrite', True)} to replace or remove likelymap's results there, or "
                "choose another place."
            )

    @contextmanager
    def staged(self) -> Iterator[Path]:
        """A hidden folder to write in. Its files move into place if the block ends well."""
        is_new = not self.folder.exists()
        hidden = self.folder / UNFINISHED
        stage, replaced = hidden / "new", hidden / "replaced"
        lock = filelock.FileLock(hidden / "lock")
        with _can_write(self.folder):
            hidden.mkdir(parents=True, exist_ok=True)
            lock.acquire(blocking=False)  # the system releases it if we are killed
            stage.mkdir(exist_ok=True)
        try:
            _put_back(replaced, self.folder)
            _clear_all_but_progress(stage)
            yield stage
            self._publish(stage, replaced)
        finally:
            _put_back(replaced, self.folder)
            _clear_all_but_progress(stage)
            # Once the lock is released, the stage and the lock's file may be another run's.
            with suppress(OSError):  # the stage stays if it holds a map to carry on with
                stage.rmdir()
                (hidden / "lock").unlink()
            lock.release()
            with suppress(OSError):
                if sys.platform == "win32":  # which deletes a file only if no run has it open
                    (hidden / "lock").unlink(missing_ok=True)
                hidden.rmdir()
                if is_new:
                    self.folder.rmdir()

    def _publish(self, stage: Path, replaced: Path) -> None:
        folder = self.folder
        for path in stage.iterdir():
            old = folder / path.name
            is_users_style = old.suffix == ".qml" and old.exists() and not is_own_style(old)
            if is_users_style or path.name == CHECKPOINT or path.match(DRAFTS):
                path.unlink()
        names = sorted(path.name for path in stage.iterdir())
        # Again, now that no other run can intrude.
        self.check(name for name in names if not name.endswith((".qml", *CACHES)))
        inventory = Inventory.of(folder / SUMMARY)
        earlier = [
            name
            for name in inventory.listed
            if name not in names and inventory.is_own(folder / name)
        ]
        outdated = self._outdated(earlier) if SUMMARY in names else []
        going = [name for name in names + outdated if (folder / name).exists()]
        states = {
            name: inventory.is_unchanged(folder / name)
            for name in going
            if not name.endswith(CACHES)
        }
        kept = {name: state for name, state in states.items() if not state}
        going += _caches_of(names + outdated)
        shelf = next(path for n in count(1) if not (path := folder / f"{KEPT}{n}").exists())
        self.notes = _kept_notes(kept, shelf)
        if SUMMARY in names:
            summary = json.loads((stage / SUMMARY).read_bytes())
            summary = add_notes(summary, self.notes)
            staying = sorted(set(earlier) - set(outdated))
            inventory.write_summary(summary, stage / SUMMARY, names, staying)

        # Windows will not move a file that a GIS has open, so all the old ones make way first.
        replaced.mkdir()
        for name in going:
            if (folder / name).exists():
                (folder / name).replace(replaced / name)
        (replaced / CHECKPOINT).write_text(json.dumps(names), encoding="utf-8")
        for name in names:
            (stage / name).replace(folder / name)
        for name in [*kept, *_caches_of(kept)]:
            if (replaced / name).exists():
                shelf.mkdir(exist_ok=True)
                (replaced / name).replace(shelf / name)
        shutil.rmtree(replaced.replace(stage / "outdated"))

    def _outdated(self, earlier: list[str]) -> list[str]:
        """Earlier results would pass for new ones. Only a model and its tables outlive new maps."""
        keeps_model = MODEL in earlier
        return [
            name
            for name in earlier
            if (name.endswith((".tif", ".qml")) or not keeps_model)
            and not self._is_input(self.folder / name)
        ]

    def _is_input(self, path: Path) -> bool:
        return any(source.exists() and path.samefile(source) for source in self._inputs)


def _caches_of(names: Iterable[str]) -> list[str]:
    return [name + end for name in names if name.endswith(".tif") for end in CACHES]


def _kept_notes(kept: Mapping[str, bool | None], shelf: Path) -> list[Note]:
    notes = []
    for state, cause in (
        (False, "These earlier results had been edited"),
        (None, "There is no telling whether these earlier results had been edited"),
    ):
        if names := listing(sorted(name for name in kept if kept[name] is state)):
            place = f"{shelf.parent.resolve().name}/{shelf.name}"
            notes.append(Note(FILES_KEPT, f"{cause}, so they were moved to {place}: {names}."))
    return notes


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A place to write one file, which takes its name if the block ends well."""
    with _can_write(path.parent):
        path.parent.mkdir(parents=True, exist_ok=True)
        scratch = tempfile.TemporaryDirectory(prefix=f"{UNFINISHED}-", dir=path.parent)
    with scratch:
        yield Path(scratch.name) / path.name
        (Path(scratch.name) / path.name).replace(path)


@contextmanager
def _can_write(folder: Path) -> Iterator[None]:
    try:
        yield
    except filelock.Timeout:
        fix = f"Wait for it, or choose another folder with {spelled('folder')}."
        raise InputError(f"Another run is writing in {folder}. {fix}") from None
    except OSError as error:
        fix = "Choose another folder."
        raise InputError(f"Cannot write in {folder}: {error.strerror}. {fix}") from None


def _clear_all_but_progress(stage: Path) -> None:
    kept = {stage / CHECKPOINT, *stage.glob(DRAFTS)} if (stage / CHECKPOINT).exists() else set()
    for path in set(stage.iterdir()) - kept:
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink()


def _put_back(replaced: Path, folder: Path) -> None:
    """Undo a publication that was cut short, so that old and new results never stand mixed."""
    if not replaced.exists():
        return
    with suppress(OSError, ValueError):
        arrived = json.loads((replaced / CHECKPOINT).read_bytes())
        for path in [path for path in folder.iterdir() if path.name in arrived]:
            path.unlink()
    (replaced / CHECKPOINT).unlink(missing_ok=True)
    for path in replaced.iterdir():
        path.replace(folder / path.name)
    replaced.rmdir()
