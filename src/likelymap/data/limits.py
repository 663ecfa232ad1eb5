"""How much input is accepted. Each limit is checked before the memory for it is taken."""

from likelymap.errors import InputError

MOST_ROWS = 20_000_000
MOST_COLUMNS = 20_000
MOST_TABLE_CELLS = 2_000_000_000
# A sheet is loaded whole, as one rectangle.
MOST_SHEET_CELLS = 100_000_000
MOST_LAYERS = 2_000
LONGEST_LINE = 4 << 20
LARGEST_ZIP = 64 << 30
LARGEST_LOADED = 4 << 30  # a workbook, a KMZ or zipped Parquet, which are loaded whole
LARGEST_TEXT_GRID = 8 << 30


def check_table(name: object, rows: int, columns: int) -> None:
    for count, most, unit in (
        (rows, MOST_ROWS, "rows"),
        (columns, MOST_COLUMNS, "columns"),
        (rows * columns, MOST_TABLE_CELLS, "cells"),
    ):
        if count > most:
            raise InputError(
                f"{name} has over {most:,} {unit}, which is the limit. "
                "Keep only the rows and columns that you need."
            )


def check_layer_count(name: object, count: int) -> None:
    if count > MOST_LAYERS:
        raise InputError(
            f"With {name} there are over {MOST_LAYERS:,} layers, which is the limit. "
            "Give only the files or bands that you need."
        )


def check_bytes(name: object, size: int, most: int, fix: str) -> None:
    if size > most:
        raise InputError(f"{name} holds over {most >> 30} GB, which is the limit. {fix}")
