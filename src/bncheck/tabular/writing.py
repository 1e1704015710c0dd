"""Writing a frame so that text stays text, floats stay exact and nothing is left half written."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bncheck.errors import InputError, listing
from bncheck.paths import PathLike, check_output, replacing
from bncheck.tabular import excel
from bncheck.tabular.cells import UNOBSERVED_MARK, escape, heading, may_mix_types

Cells = NDArray[np.object_]
SUFFIXES = (".csv", ".tsv", ".xlsx", ".parquet")
_CELLS_AT_ONCE = 2_000_000  # Cells become Python objects a block of rows at a time, to bound the memory.


def check_writable(path: PathLike) -> None:
    """Refuse a path that `write` would refuse, so that a command can do so before it works."""
    if Path(path).suffix.lower() not in SUFFIXES:
        raise InputError(f"Cannot write {path}: a table's name ends in one of {listing(SUFFIXES)}.")
    check_output(path)


def write(frame: pd.DataFrame, path: PathLike) -> None:
    """Write the columns, without the index. A column `(variable, state)` is headed `variable=state`."""
    check_writable(path)
    suffix = Path(path).suffix.lower()
    header = [heading(label) for label in frame.columns.tolist()]
    if suffix == ".xlsx" and (len(frame) >= excel.MAX_ROWS or len(header) > excel.MAX_COLUMNS):
        raise InputError(
            f"Cannot write {path}: a sheet holds {excel.MAX_ROWS - 1:,} rows of {excel.MAX_COLUMNS:,} "
            f"columns, and this table has {len(frame):,} of {len(header):,}. Write .csv or .parquet instead."
        )
    with replacing(path) as scratch:
        if suffix == ".parquet":
            try:
                frame.set_axis(header, axis=1).to_parquet(scratch, index=False)
            except (ValueError, TypeError) as error:
                raise InputError(f"Cannot write {path}: {error}") from error
        elif suffix == ".xlsx":
            rows = (row for block in _blocks(frame) for row in _rows(block, _objects))
            excel.write(scratch, header, rows)
        else:
            _write_delimited(scratch, header, frame, separator="," if suffix == ".csv" else "\t")


def _write_delimited(path: Path, header: list[str], frame: pd.DataFrame, separator: str) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        file.write(separator.join(_field(name, separator) for name in header) + "\n")
        for block in _blocks(frame):
            rows = _rows(block, lambda column: _fields(column, separator))
            file.write("\n".join(map(separator.join, rows)) + "\n")


def _blocks(frame: pd.DataFrame) -> Iterator[pd.DataFrame]:
    width = max(1, len(frame.columns))
    height = max(1, _CELLS_AT_ONCE // width)
    for start in range(0, len(frame), height):
        yield frame.iloc[start : start + height]


def _rows(block: pd.DataFrame, cells_of: "Callable[[pd.Series[Any]], Cells]") -> Iterator[tuple[Any, ...]]:
    columns = [cells_of(column) for _, column in block.items()]
    if columns:  # An empty row would be skipped when read, so its first cell gets a mark.
        is_empty = block.isna().all(axis=1).to_numpy()
        columns[0][is_empty] = UNOBSERVED_MARK
    return zip(*(cells.tolist() for cells in columns), strict=True)


def _objects(column: "pd.Series[Any]") -> Cells:
    """The column as Python objects, with None for a missing cell."""
    cells: Cells = column.astype(object).to_numpy(copy=True)
    cells[column.isna().to_numpy()] = None
    return cells


def _fields(column: "pd.Series[Any]", separator: str) -> Cells:
    """The column as the fields of a text file. Each distinct value is formatted once."""
    if may_mix_types(column):
        return np.array([_field(cell, separator) for cell in _objects(column)], object)
    codes, values = column.array.factorize()
    if pd.api.types.is_numeric_dtype(column):
        texts = list(map(str, values.tolist()))
    else:
        texts = [_field(value, separator) for value in values.tolist()]
    texts.append("")  # For a missing cell, whose code is -1.
    fields: Cells = np.array(texts, object).take(codes)
    return fields


def _field(value: object, separator: str) -> str:
    if value is None:
        return ""
    text = escape(value) if isinstance(value, str) else str(value)
    if separator in text or '"' in text or "\n" in text or text.startswith(" "):
        return '"' + text.replace('"', '""') + '"'
    return text
