"""Workbooks in xlsx: the table in one is found and read, and text is written without becoming a formula."""

import io
import itertools
import math
import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import pandas as pd
from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from bncheck.errors import InputError, listing
from bncheck.tabular import grid
from bncheck.tabular.excel_package import Package, reading_workbook
from bncheck.tabular.header import ExpectedHeader
from bncheck.tabular.number_formats import MAX_DIGITS
from bncheck.tabular.worksheet import Worksheet

# Excel's own limits.
MAX_ROWS = 1_048_576
MAX_COLUMNS = 16_384
MAX_CELL_CHARACTERS = 32_767

_QUOTED_CHARACTERS = 40  # How much of a cell a message shows.
_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f]")

# openpyxl's codes for the type of a cell.
_NUMBER, _TEXT = "n", "s"


class Workbook:
    def __init__(self, path: Path) -> None:
        content = path.read_bytes()
        with reading_workbook():
            self._package = Package(content)
            self._book = CalamineWorkbook.from_filelike(io.BytesIO(content))

    def sheets(self, expected: ExpectedHeader, *, visible: bool = True) -> list[Worksheet]:
        """The visible sheets of cells, or else the hidden ones."""
        return [
            Worksheet(self._package, self._book, sheet.name, expected)
            for sheet in self._book.sheets_metadata
            if sheet.typ == SheetTypeEnum.WorkSheet and (sheet.visible == SheetVisibleEnum.Visible) == visible
        ]


def read(
    path: Path, expected: ExpectedHeader, holds_figures: Callable[[str], bool]
) -> tuple[pd.DataFrame, list[str]]:
    """The table on the best visible sheet, and notes on what was skipped."""
    book = Workbook(path)
    sheets = book.sheets(expected)
    if not sheets:
        raise InputError("The workbook has no visible sheet.")
    named = [sheet for sheet in sheets if sheet.score.has_name]
    for sheet in named or sheets:  # Without its results, a sheet may look emptier than it is.
        sheet.require_results()
    tables = _with_tables(sheets)
    if not tables and (hidden := _with_tables(book.sheets(expected, visible=False))):
        raise InputError(f"The table is on the hidden sheet {hidden[0].title!r}. Unhide it.")
    best = max(tables or sheets, key=lambda sheet: sheet.score)
    equals = [sheet.title for sheet in tables if sheet.score == best.score]
    if len(equals) > 1:
        raise InputError(f"The sheets {listing(map(repr, equals))} each hold such a table. Keep only one.")
    if not best.has_rows():
        raise InputError(f"The sheet {best.title!r} is empty, or has no rows below its header.")
    frame, notes = grid.below_header(best.rows(holds_figures), expected)
    if len(sheets) > 1:
        notes.insert(0, f"Only the sheet {best.title!r} was read.")
    return frame, notes


def _with_tables(sheets: list[Worksheet]) -> list[Worksheet]:
    return [sheet for sheet in sheets if sheet.score.has_name and sheet.has_rows()]


def write(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Write one sheet. `None` is an empty cell."""
    import openpyxl

    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet("bncheck")
    sheet.freeze_panes = "A2"

    def cell(value: object) -> object:
        if value is None or (isinstance(value, int) and abs(value) < 10**MAX_DIGITS):
            return value
        text = str(value)
        if len(text) > MAX_CELL_CHARACTERS or _CONTROL_CHARACTER.search(text):
            excerpt = text[:_QUOTED_CHARACTERS]
            raise InputError(f"An xlsx cell cannot hold {excerpt!r}. Write .csv or .parquet instead.")
        # Left to itself, openpyxl rounds floats to 16 digits and takes text after `=` for a formula.
        made = openpyxl.cell.WriteOnlyCell(sheet, text)
        made.data_type = _NUMBER if isinstance(value, float) and math.isfinite(value) else _TEXT
        return made

    try:
        for row in itertools.chain([header], rows):
            sheet.append([cell(value) for value in row])
    finally:
        book.save(path)  # Saving is also what closes and removes openpyxl's own scratch file.
