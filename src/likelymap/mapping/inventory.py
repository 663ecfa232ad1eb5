"""Which files of a results folder are ours, and whether they are still as we wrote them.

Copying a folder changes its files' times, so the summary keeps a checksum of each.
"""

import json
import zipfile
import zlib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from likelymap.data.raster_files import is_own_map
from likelymap.mapping.styles import is_own_style, is_unchanged_style

# GDAL starts a Cloud-Optimised GeoTIFF with this, and takes it back if it moves any part.
UNCHANGED_MAP = b"KNOWN_INCOMPATIBLE_EDITION=NO"
CHECKSUMS = "results_crc32"


@dataclass(frozen=True)
class Inventory:
    summary_path: Path
    listed: list[str] = field(
        default_factory=list
    )  # what the summary says we wrote, if still there
    checksums: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, summary_path: Path) -> Inventory:
        try:
            summary = json.loads(summary_path.read_bytes())
            names = {*summary["files"], *summary["earlier_files"]}
            listed = [path.name for path in summary_path.parent.iterdir() if path.name in names]
            return cls(summary_path, listed, dict(summary.get("repeat", {}).get(CHECKSUMS, {})))
        except OSError, ValueError, LookupError, TypeError, AttributeError:
            return cls(summary_path)

    def is_own(self, path: Path) -> bool:
        """Whether we wrote it, whatever has been done to it since."""
        if path.suffix == ".qml":
            return is_own_style(path)
        if path.name in self.listed:
            return path.is_file()
        if path.suffix == ".tif":
            return is_own_map(path)
        with suppress(OSError, zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
            return "model.json" in archive.namelist()
        return False

    def is_unchanged(self, path: Path) -> bool | None:
        """For a file of ours. None if there is no telling."""
        if path.suffix == ".qml":
            return is_unchanged_style(path)
        if path.name not in self.checksums:
            is_lone_map = path.suffix == ".tif" and path.name not in self.listed
            return _is_unchanged_map(path) if is_lone_map else None
        if path != self.summary_path:
            return _checksum(path) == self.checksums[path.name]
        summary = json.loads(path.read_bytes())
        noted = summary["repeat"][CHECKSUMS].pop(path.name)
        return bool(noted == _checksum_of_summary(summary))

    def write_summary(
        self, summary: dict[str, Any], path: Path, names: list[str], earlier: list[str]
    ) -> None:
        """With the new files, which lie beside ``path``, and the earlier ones that stay."""
        summary = summary | {"files": names, "earlier_files": earlier}
        checksums = {name: self.checksums[name] for name in earlier if name in self.checksums}
        checksums |= {name: _checksum(path.with_name(name)) for name in names if name != path.name}
        summary["repeat"][CHECKSUMS] = checksums
        checksums[path.name] = _checksum_of_summary(summary)
        path.write_text(json.dumps(summary, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")


def _checksum(path: Path) -> str:
    """CRC-32 keeps up with the disk, and an edit is no attack."""
    checksum = 0
    with path.open("rb") as file:
        while part := file.read(1 << 20):
            checksum = zlib.crc32(part, checksum)
    return f"{checksum:08x}"


def _checksum_of_summary(summary: Mapping[str, Any]) -> str:
    return f"{zlib.crc32(json.dumps(summary).encode()):08x}"


def _is_unchanged_map(path: Path) -> bool:
    """For a map of ``Model.map``, which writes no summary."""
    with path.open("rb") as file:
        return UNCHANGED_MAP in file.read(512)
