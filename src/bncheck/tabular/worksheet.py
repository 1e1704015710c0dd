"""The cells of one sheet of a workbook, as text."""

import datetime
import itertools
import math
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cached_property
from typing import TypeGuard

from python_calamine import CalamineWorkbook, CellError

from bncheck.errors import InputError
from bncheck.model.matching import candidates
from bncheck.tabular import number_formats, sheet_xml
from bncheck.tabular.cells import Row
from bncheck.tabular.excel_package import Package, reading_workbook
from bncheck.tabular.header import ExpectedHeader, HeaderScore
from bncheck.tabular.sheet_xml import Place, cell_name

Values = Sequence[object]


class Worksheet:
    def __init__(
        self, package: Package, book: CalamineWorkbook, title: str, expected: ExpectedHeader
    ) -> None:
        self.title = title
        self._expected = expected
        self._package = package
        with reading_workbook():
            xml = package.sheet_xml(title)
            sheet_xml.check_span(title, *sheet_xml.span(xml))
            self._uncalculated = sheet_xml.formula_without_result(xml, package.has_placeholders())
            del xml  # So that it is not in memory beside the cells.
            self._cells = book.get_sheet_by_name(title, load_merged_cells=True)

    def require_results(self) -> None:
        """Refuse a formula that has no stored result."""
        if self._uncalculated:
            raise InputError(
                f"In the sheet {self.title!r}, the formula in {cell_name(self._uncalculated)} has no stored "
                "result. Open the file in a spreadsheet, recalculate it (in LibreOffice, with Ctrl+Shift+F9) "
                "and save it."
            )

    @cached_property
    def score(self) -> HeaderScore:
        """How many names the header has. How wide it is does not count."""
        _, header = self._header
        return self._expected.score(header)._replace(distinct_cells=0)

    def has_rows(self) -> bool:
        """Whether anything stands below the header."""
        header_row, _ = self._header
        below = itertools.islice(self._values(), header_row + 1, None)
        return any(text.strip() for values in below for text in _texts(values))

    def rows(self, holds_figures: Callable[[str], bool]) -> Iterator[Row]:
        """Every row from the first, all of one length.

        Below the header, a figure is read as its format shows it, and a number in another named column as
        a spreadsheet rounds it. Other numbers, such as ids and weights, keep every digit.
        """
        header_row, header = self._header
        figures = {column for column, label in enumerate(header) if holds_figures(label)}
        named = {column for column, label in enumerate(header) if self._expected.is_name(label)} - figures
        states = tuple(self._expected.values)
        with reading_workbook():
            formats = self._package.number_formats(self.title, figures)

        def texts(number: int, values: Values) -> Row:
            row = _texts(values)
            if number <= header_row:
                return row
            for column in named:
                value = values[column]
                if isinstance(value, float) and len(row[column]) > number_formats.MAX_DIGITS:
                    row[column] = _state(value, states)
            for column in figures:
                value, code = values[column], formats.get((number, column))
                if code and _is_finite_number(value):  # Under General, the text has every digit already.
                    row[column] = self._figure(value, code, (number, column))
            return row

        return self._merged(itertools.starmap(texts, enumerate(self._values())), header_row, named | figures)

    @cached_property
    def _header(self) -> tuple[int, Row]:
        return self._expected.find(self._merged(map(_texts, self._values())))

    def _figure(self, value: float, code: str, place: Place) -> str:
        figure = number_formats.figure(value, code)
        if figure is None:
            raise InputError(
                f"In the sheet {self.title!r}, the format {code!r} of {cell_name(place)} does not show "
                f"{number_formats.stored(value)} as a figure that can be judged. "
                "Give it a format such as 0.0000, 0.00% or General."
            )
        return figure

    def _values(self) -> Iterator[Values]:
        if self._cells.start is None:
            return
        _, first_column = self._cells.start
        margin = [""] * first_column  # calamine yields the empty rows at the top, but not the empty columns.
        number = 1
        try:
            for values in self._cells.iter_rows(preserve_errors=True):
                yield [*margin, *values]
                number += 1
        except BaseException as error:
            # A panic in calamine's Rust is no Exception, and its class cannot be imported.
            if not isinstance(error, OverflowError) and type(error).__name__ != "PanicException":
                raise
            raise InputError(
                f"In the sheet {self.title!r}, row {number} has a number that is formatted as a date or "
                "time, and is too large for one. Format it as General."
            ) from error

    def _merged(self, rows: Iterable[Row], header_row: int = -1, used: Collection[int] = ()) -> Iterator[Row]:
        """The rows, in which a cell that is merged downwards repeats, unless it is in the header.

        calamine ends at the last value, but a merged cell in one of the `used` columns may reach further.
        """
        merges: dict[int, dict[int, int]] = {}
        for (first_row, column), (last_row, _) in self._cells.merged_cell_ranges:
            is_header = first_row <= header_row <= last_row
            merges.setdefault(first_row, {})[column] = header_row if is_header else last_row
        merged_until: dict[int, int] = {}
        above: Row = []
        height = 0
        for row in rows:
            _repeat(above, row, height, merged_until)
            merged_until.update(merges.get(height, {}))
            yield row
            above = row
            height += 1
        end = max((merged_until.get(column, 0) + 1 for column in used if above[column]), default=0)
        sheet_xml.check_span(self.title, end, len(above))
        for number in range(height, end):
            row = [""] * len(above)
            _repeat(above, row, number, merged_until)
            yield row


def _repeat(above: Row, row: Row, number: int, merged_until: dict[int, int]) -> None:
    """Copy into a row the cells that are merged down to it."""
    for column, last_row in merged_until.items():
        if number <= last_row and column < len(above):
            row[column] = above[column]


def _texts(values: Values) -> Row:
    return [value if type(value) is str else _text(value) for value in values]


def _text(value: object) -> str:
    if isinstance(value, CellError):
        return value.value
    if isinstance(value, float):
        return number_formats.stored(value)
    if isinstance(value, datetime.datetime):  # Strict Open XML may store a date as its midnight.
        return str(value).removesuffix(" 00:00:00")
    return str(value)


def _is_finite_number(value: object) -> TypeGuard[float]:
    return isinstance(value, int | float) and not isinstance(value, bool) and math.isfinite(value)


def _state(value: float, states: tuple[str, ...]) -> str:
    """The number as a spreadsheet rounds it, unless it is whole, like a code, or names a state as it is."""
    stored = number_formats.stored(value)
    return stored if value.is_integer() or candidates(stored, states) else number_formats.rounded(value)
