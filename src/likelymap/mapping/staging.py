"""Results reach their final names only when all of them are whole."""

import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from likelymap.errors import InputError, listing


def check_free(
    folder: Path, names: Iterable[str], overwrite: bool, inputs: Iterable[Path] = ()
) -> None:
    """Refuse to replace results unless asked to, and inputs even then."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file, and results need a folder. Choose another with -o.")
    existing = [folder / name for name in names if (folder / name).exists()]
    sources = [path for path in inputs if path.exists()]
    for path in existing:
        if path.is_dir() or any(path.samefile(source) for source in sources):
            kind = "a folder" if path.is_dir() else "one of the inputs"
            raise InputError(
                f"{path} is {kind}, and would be replaced. Choose another folder with -o."
            )
    if existing and not overwrite:
        raise InputError(
            f"{folder} already holds {listing(path.name for path in existing)}. "
            "Pass --overwrite to replace what is there, or choose another place."
        )


@contextmanager
def staged(folder: Path) -> Iterator[Path]:
    """A hidden folder to write in. Its files move into ``folder`` if the block ends well."""
    is_new = not folder.exists()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        stage = Path(tempfile.mkdtemp(prefix=".likelymap-unfinished-", dir=folder))
    except OSError as error:
        raise InputError(
            f"Cannot write in {folder}: {error.strerror}. Choose another folder."
        ) from None
    try:
        yield stage
        for path in sorted(stage.iterdir()):
            path.replace(folder / path.name)
            if path.suffix == ".tif":  # a GIS would go on showing the old map's pyramids and range
                for companion in (".aux.xml", ".ovr"):
                    (folder / (path.name + companion)).unlink(missing_ok=True)
    finally:
        shutil.rmtree(stage, ignore_errors=True)
        if is_new and not any(folder.iterdir()):
            folder.rmdir()
