"""Cells of xlsx workbooks, in as text and out without becoming formulas."""

import io
import itertools
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from decimal import ROUND_HALF_UP, Decimal, localcontext
from pathlib import Path

from python_calamine import CalamineSheet, CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from bncheck.errors import InputError
from bncheck.tabular.cells import Row
from bncheck.tabular.excel_package import NumberFormats, Package, check_sheet

# Excel's own limits.
MAX_ROWS = 1_048_576
MAX_COLUMNS = 16_384
MAX_CELL_CHARACTERS = 32_767
MAX_DIGITS = 15

_QUOTED_CHARACTERS = 40  # How much of a cell a message shows.
_NUMBER_FORMAT = re.compile(
    r"[#,0]*0(?:\.(?P<decimals>0*#*))?(?P<exponent>E[+-]0+)? ?(?P<percent>%?)", re.IGNORECASE
)
# The parts of a number format that show no digit: quoted text, [colours], padding and escaped characters.
_DECORATION = re.compile(r'"[^"]*"|\[[^]]*]|[_*\\].')
_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f]")

# openpyxl's codes for the type of a cell.
_NUMBER, _TEXT = "n", "s"
_NUMBERS = (int, float)


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # The libraries share no class of error for a damaged file.
        raise InputError(f"This is not a readable xlsx workbook ({error}).") from error


class Workbook:
    """The visible sheets of a workbook. With `displayed`, numbers read as their formats show them."""

    def __init__(self, path: Path, displayed: bool) -> None:
        content = path.read_bytes()
        with _reading():
            package = Package(content)
            book = CalamineWorkbook.from_filelike(io.BytesIO(content))
            self._sheets: dict[str, CalamineSheet] = {}
            self._formats: dict[str, NumberFormats] = {}
            for sheet in book.sheets_metadata:
                if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible:
                    self._formats[sheet.name] = _checked_formats(package, sheet.name, displayed)
                    self._sheets[sheet.name] = book.get_sheet_by_name(sheet.name, load_merged_cells=True)
        self.titles = list(self._sheets)
        if not self.titles:
            raise InputError("The workbook has no visible sheet.")

    def rows(self, title: str) -> Iterator[Row]:
        """Every row from the first, all of one length. A cell that is merged downwards repeats."""
        merges = _merges(self._sheets[title])
        merged_until: dict[int, int] = {}
        above: Row = []
        for number, row in enumerate(self._texts(title)):
            for column, last_row in merged_until.items():
                if number <= last_row and column < len(above):
                    row[column] = above[column]
            merged_until.update(merges.get(number, {}))
            yield row
            above = row

    def _texts(self, title: str) -> Iterator[Row]:
        sheet = self._sheets[title]
        if sheet.start is None:
            return
        _, first_column = sheet.start
        margin = [""] * first_column  # calamine yields the empty rows at the top, but not the empty columns.
        rows: Iterator[Sequence[object]] = sheet.iter_rows(preserve_errors=True)
        for number, values in enumerate(rows):
            row = [value if type(value) is str else _text(value) for value in values]
            formats = self._formats[title].get(number)
            if formats:
                for i, value in enumerate(values):
                    if first_column + i in formats and type(value) in _NUMBERS:
                        row[i] = _as_displayed(row[i], formats[first_column + i])
            yield margin + row


def _checked_formats(package: Package, title: str, displayed: bool) -> NumberFormats:
    """Check a sheet, and give its formats if they count. Its XML is let go before calamine reads the cells."""
    xml = package.sheet_xml(title)
    check_sheet(title, xml)
    return package.number_formats(xml) if displayed else {}


def _merges(sheet: CalamineSheet) -> dict[int, dict[int, int]]:
    """For each row where merged cells start, their columns and last rows."""
    merges: dict[int, dict[int, int]] = {}
    for (first_row, column), (last_row, _) in sheet.merged_cell_ranges:
        merges.setdefault(first_row, {})[column] = last_row
    return merges


def _text(value: object) -> str:
    if isinstance(value, CellError):
        return value.value
    if isinstance(value, float):  # A workbook has no other kind of number, and shows 2.0 as 2.
        return str(value).removesuffix(".0")
    return str(value)


def _as_displayed(number: str, number_format: str) -> str:
    """The number as a fixed, percent or scientific format shows it; in full under any other format."""
    for_positives = _DECORATION.sub("", number_format).split(";")[0]
    parts = _NUMBER_FORMAT.fullmatch(for_positives.strip())
    if not parts:
        return number
    value = Decimal(number).scaleb(2 if parts["percent"] else 0)
    decimals = len(parts["decimals"] or "")
    notation = "e" if parts["exponent"] else "f"
    with localcontext(rounding=ROUND_HALF_UP):
        return f"{value:.{decimals}{notation}}{parts['percent']}"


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
