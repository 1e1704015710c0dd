"""From a file's rows of text to a frame: the header found, the rows squared off, the empty ones dropped."""

import itertools
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bncheck.errors import InputError, counted, listing
from bncheck.tabular.cells import LISTED_ROWS, Row
from bncheck.tabular.header import HEADER_ROWS, ExpectedHeader

MAX_CELLS = 500_000_000
# Markdown's fence around a block of code, and its rule under a table's header.
_FENCE = re.compile(r"\s*(`{3,}|~{3,})[\w ]*")
_RULE = re.compile(r"\s*:?-{3,}:?\s*")


def below_header(
    rows: Iterator[Row], expected: ExpectedHeader, clean: Callable[[str], str] = str
) -> tuple[pd.DataFrame, list[str]]:
    """Categorical text columns indexed by row number, and notes on what was skipped or filled.

    `clean` is applied to the text of each cell.
    """
    top = list(itertools.islice(rows, HEADER_ROWS))
    position, header = expected.find(top)
    if _is_blank(header):
        raise InputError("There is no table: the file is empty, or has no header near the top.")
    header_row = position + 1
    short_rows: list[int] = []
    above_header = top[:position]
    below: Iterator[Row] = itertools.chain(top[header_row:], rows)
    is_fenced = sum(map(_is_fence, above_header)) % 2 == 1
    inside = itertools.takewhile(lambda row: not _is_fence(row), below) if is_fenced else below
    grid, texts = _interned(_squared(inside, len(header), header_row, short_rows), len(header))
    blank = np.array([_says_nothing(text, expected.values) for text in texts], dtype=bool)[grid]
    kept = np.flatnonzero(~blank.all(axis=1))
    if not len(kept):
        raise InputError(f"There are no rows below the header in row {header_row}.")

    cleaned = np.array([clean(text) for text in texts], dtype=object)
    used = [j for j, label in enumerate(header) if label.strip() or not blank[:, j].all()]
    columns = {j: _categorical(grid[kept, j], cleaned) for j in used}
    labels = [clean(header[j]) if header[j].strip() else f"column {j + 1}" for j in used]
    frame = pd.DataFrame(columns, index=kept + header_row + 1, copy=False).set_axis(labels, axis=1)
    notes = _notes(above_header, len(grid) - len(kept), short_rows)
    return frame, notes + _after_fence(below, fence_row=header_row + len(grid) + 1)


def _is_fence(cells: Row) -> bool:
    return bool(cells and _FENCE.fullmatch(cells[0])) and _is_blank(cells[1:])


def _says_nothing(text: str, values: Collection[str]) -> bool:
    if not text.strip():
        return True
    return bool(_FENCE.fullmatch(text) or _RULE.fullmatch(text)) and text.strip() not in values


def _after_fence(rows: Iterable[Row], fence_row: int) -> list[str]:
    """A note on the text, if there is any, below the fence that closes the table."""
    has_text = False
    for number, row in enumerate(rows, fence_row + 1):
        if _is_fence(row):
            raise InputError(f"Row {number} opens a second fenced block. Keep one table in the file.")
        has_text = has_text or not _is_blank(row)
    if not has_text:
        return []
    return [f"The table ends at the fence in row {fence_row}; the text below it was skipped."]


def _is_blank(cells: Row) -> bool:
    return not "".join(cells).strip()


def _squared(rows: Iterable[Row], width: int, header_row: int, short_rows: list[int]) -> Iterator[Row]:
    """Each row at the header's width. The numbers of those that end early are added to `short_rows`."""
    for number, row in enumerate(rows, header_row + 1):
        if number * width > MAX_CELLS:
            raise InputError(f"The table has more than {MAX_CELLS:,} cells, which is the limit.")
        if len(row) == width:
            yield row
        elif len(row) < width:
            if not (_is_blank(row) or _is_fence(row)):
                short_rows.append(number)
            yield row + [""] * (width - len(row))
        elif _is_blank(row[width:]):
            yield row[:width]
        else:
            raise InputError(
                f"Row {number} has {len(row)} cells, but the header in row {header_row} has {width}. "
                "Name every column, and quote a cell that holds the separator."
            )


def _interned(rows: Iterable[Row], width: int) -> tuple[NDArray[np.int32], list[str]]:
    """Each cell as an index into the distinct texts, so that it costs four bytes; and those texts."""
    index_of: dict[str, int] = defaultdict(itertools.count().__next__)  # A new text gets the next index.
    cells = itertools.chain.from_iterable(rows)
    indices = np.fromiter(map(index_of.__getitem__, cells), np.int32)
    return indices.reshape(-1, width), list(index_of)


def _categorical(indices: NDArray[np.int32], texts: NDArray[Any]) -> "pd.Categorical[Any]":
    """The column `texts[indices]`, made without a Python object for each cell."""
    codes, distinct = pd.factorize(indices)
    merged, categories = pd.factorize(texts[distinct])  # Two texts may be equal once cleaned.
    return pd.Categorical.from_codes(merged[codes], dtype=pd.CategoricalDtype(pd.Index(categories)))


def _notes(above_header: list[Row], empty_rows: int, short_rows: list[int]) -> list[str]:
    notes = []
    if not all(_is_blank(row) or _is_fence(row) for row in above_header):
        notes.append(f"The header is in row {len(above_header) + 1}; the text above it was skipped.")
    if empty_rows:
        notes.append(f"Skipped {counted(empty_rows, 'empty row')}.")
    if short_rows:
        notes.append(f"Rows that end early were filled with empty cells: {listing(short_rows, LISTED_ROWS)}.")
    return notes
