"""Results reach their final names only when all of them are whole, and replace only our own."""

import json
import shutil
import sys
import tempfile
import zipfile
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import filelock

from likelymap.data.raster_files import is_own_map
from likelymap.errors import InputError, listing
from likelymap.mapping.styles import is_own_style
from likelymap.spelling import spelled

SUMMARY, REPORT, MODEL = "summary.json", "report.html", "model.likelymap"
UNFINISHED = ".likelymap-unfinished"
# What an interrupted map leaves in the stage, for the next run to carry on with.
CHECKPOINT, DRAFTS = "checkpoint", "*.draft"
# What a GIS keeps beside a map: it would go on showing the old map's pyramids and range.
CACHES = (".aux.xml", ".ovr")


class Destination:
    """A results folder. Making one checks the names that are known, before the work starts."""

    def __init__(
        self, folder: str | Path, names: Iterable[str], overwrite: bool, inputs: Iterable[Path] = ()
    ) -> None:
        self.folder = Path(folder)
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
        listed = _listed(folder)
        for path in existing:
            if path.is_dir() or self._is_input(path):
                kind = "a folder" if path.is_dir() else "one of the inputs"
                raise InputError(
                    f"{path} is {kind}, and would be replaced. Choose another folder with {option}."
                )
        if foreign := [path.name for path in existing if not _is_own(path, listed)]:
            raise InputError(
                f"{folder} holds {listing(foreign)}, which likelymap did not write and will not "
                "replace. Move what is yours, or choose another place."
            )
        if existing and not self._overwrite:
            at_stake = [path.name for path in existing]
            if SUMMARY in at_stake:  # a new summary outdates all that the old one lists
                at_stake += sorted(listed, key=lambda name: (not name.endswith(".tif"), name))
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
        going = names + [name + end for name in names if name.endswith(".tif") for end in CACHES]
        if SUMMARY in names:
            # Earlier results would pass for new ones. Only a model and its tables outlive new maps.
            listed = _listed(folder)
            earlier = [one for one in listed if one not in names and _is_own(folder / one, listed)]
            keeps_model = MODEL in earlier and MODEL not in names
            for name in earlier:
                is_outdated = name.endswith((".tif", ".qml")) or not keeps_model
                if is_outdated and not self._is_input(folder / name):
                    going.append(name)
            summary = json.loads((stage / SUMMARY).read_bytes())
            summary |= {"files": names, "earlier_files": sorted(set(earlier) - set(going))}
            text = json.dumps(summary, indent=2, ensure_ascii=False)
            (stage / SUMMARY).write_text(text + "\n", encoding="utf-8")

        # Windows will not move a file that a GIS has open, so all the old ones make way first.
        replaced.mkdir()
        for name in dict.fromkeys(going):
            if (folder / name).exists():
                (folder / name).replace(replaced / name)
        (replaced / CHECKPOINT).write_text(json.dumps(names), encoding="utf-8")
        for name in names:
            (stage / name).replace(folder / name)
        shutil.rmtree(replaced.replace(stage / "outdated"))

    def _is_input(self, path: Path) -> bool:
        return any(source.exists() and path.samefile(source) for source in self._inputs)


def _listed(folder: Path) -> list[str]:
    """The files that the folder's summary says we wrote."""
    try:
        summary = json.loads((folder / SUMMARY).read_bytes())
        names = {*summary["files"], *summary["earlier_files"]}
        return [path.name for path in folder.iterdir() if path.name in names]
    except OSError, ValueError, LookupError, TypeError:
        return []


def _is_own(path: Path, listed: Collection[str]) -> bool:
    if path.suffix == ".tif":
        return is_own_map(path)
    if path.suffix == ".qml":
        return is_own_style(path)
    if zipfile.is_zipfile(path):
        with suppress(zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
            return "model.json" in archive.namelist()
    return path.name in listed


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
