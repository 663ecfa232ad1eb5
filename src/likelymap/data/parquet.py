"""Parquet files, with or without shapes."""

import io
from pathlib import Path

import pandas as pd
import pyarrow
import pyarrow.parquet

from likelymap.data.archives import read_whole, unreadable
from likelymap.data.limits import LARGEST_ZIP, check_bytes, check_table

# One empty cell would turn whole numbers into floats, and long codes would lose digits.
_WHOLE_NUMBERS = {pyarrow.type_for_alias(f"int{bits}"): pd.Int64Dtype() for bits in (16, 32, 64)}
FIX = "Copy it again, or export the rows that you need as CSV."


def read_parquet(path: Path, member: str | None) -> pd.DataFrame:
    """A GeoDataFrame if the file is GeoParquet."""
    file = read_whole(path, member) if member else path
    options = {"types_mapper": _WHOLE_NUMBERS.get}
    facts = _metadata(file, path)
    check_table(path, facts.num_rows, facts.num_columns)
    size = sum(facts.row_group(group).total_byte_size for group in range(facts.num_row_groups))
    check_bytes(path, size, LARGEST_ZIP, FIX)
    try:
        if _has_shapes(facts):
            import geopandas

            table = geopandas.read_parquet(file, to_pandas_kwargs=options)
        else:
            table = pyarrow.parquet.ParquetFile(file).read().to_pandas(**options)
    except (pyarrow.ArrowException, OSError, ValueError) as error:
        raise unreadable(path, error, FIX) from None
    # pandas saves its index too. One with a name was a column.
    is_column = all(name is not None and name not in table for name in table.index.names)
    return table.reset_index(drop=not is_column).rename(columns=str)


def is_geoparquet(path: Path, member: str | None) -> bool:
    return _has_shapes(_metadata(read_whole(path, member) if member else path, path))


def _has_shapes(facts: pyarrow.parquet.FileMetaData) -> bool:
    return b"geo" in (facts.metadata or {})


def _metadata(file: Path | io.BytesIO, path: Path) -> pyarrow.parquet.FileMetaData:
    try:
        return pyarrow.parquet.read_metadata(file)
    except (pyarrow.ArrowException, OSError) as error:
        raise unreadable(path, error, FIX) from None
