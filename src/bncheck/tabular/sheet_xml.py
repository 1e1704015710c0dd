"""What a sheet's XML says and calamine does not report: its size, its styles and its formulas."""

import re
import string
from collections.abc import Callable, Collection
from xml.parsers import expat

from bncheck.errors import InputError

MAX_SPANNED_CELLS = 50_000_000
"""calamine takes 32 bytes for each cell of the rectangle around a sheet's values, empty or not."""

Place = tuple[int, int]
"""A cell's row and column. Both count from 0."""

# An element that ends in `/>` is a cell with a style and no value.
_COLUMN_WITH_VALUE = re.compile(rb' r="([A-Z]+)[0-9]+"[^>/]*>')
_ROW_WITH_VALUE = re.compile(rb' r="[A-Z]+([0-9]+)"[^>/]*>')
# Any tag may have the prefix of a namespace, as in `<x:c>`.
_FORMULA_CELL = re.compile(
    rb"<(?P<prefix>\w+:|)c\b(?P<attributes>[^>]*)>\s*<(?P=prefix)f\b(?P<contents>.*?)</(?P=prefix)c\s*>",
    re.DOTALL,
)
_RESULT = re.compile(rb"<(?:\w+:)?(?:v|t)\b[^>]*>(?P<text>[^<]*)")
_TEXT_TYPE = re.compile(rb"""\bt\s*=\s*["'](?:str|inlineStr)["']""")
_PLACEHOLDER = b"0"


def cell_name(place: Place) -> str:
    """Such as `B2`."""
    from openpyxl.utils import get_column_letter

    row, column = place
    return f"{get_column_letter(column + 1)}{row + 1}"


def span(xml: bytes) -> tuple[int, int]:
    """How many rows and columns there are up to the last value."""
    from openpyxl.utils import column_index_from_string

    columns = {letters.decode() for letters in set(_COLUMN_WITH_VALUE.findall(xml))}
    height = max(map(int, set(_ROW_WITH_VALUE.findall(xml))), default=0)
    return height, max(map(column_index_from_string, columns), default=0)


def check_span(title: str, height: int, width: int) -> None:
    """Refuse a sheet that would exhaust memory."""
    from openpyxl.utils import get_column_letter

    if height * width > MAX_SPANNED_CELLS:
        raise InputError(
            f"The sheet {title!r} reaches row {height:,} and column {get_column_letter(width)}, and the "
            f"limit is {MAX_SPANNED_CELLS:,} cells. Delete any stray cell far from the table, or use CSV."
        )


def formula_without_result(xml: bytes, has_placeholders: bool) -> Place | None:
    """The first such cell, which calamine would read as empty or as 0."""
    if b"<f" not in xml and b":f" not in xml:  # The plain search is quicker.
        return None
    cells = _FORMULA_CELL.finditer(xml)
    first = next((cell for cell in cells if not _has_result(cell, has_placeholders)), None)
    if first is None:
        return None
    places: list[Place] = []
    _visit_cells(xml[: first.start("contents")], lambda place, _: places.append(place))
    return places[-1]


def _has_result(cell: re.Match[bytes], has_placeholders: bool) -> bool:
    result = _RESULT.search(cell["contents"])
    if result is None:
        return False
    text = result["text"].strip()
    if has_placeholders and text == _PLACEHOLDER:
        return False
    return bool(text or _TEXT_TYPE.search(cell["attributes"]))


def cell_styles(xml: bytes, columns: Collection[int]) -> dict[Place, int]:
    """The style of each cell in the columns."""
    found = {}

    def keep(place: Place, style: int) -> None:
        if place[1] in columns:
            found[place] = style

    _visit_cells(xml, keep)
    return found


def _visit_cells(xml: bytes, visit: Callable[[Place, int], None]) -> None:
    """Call `visit` with each cell's place and style. A row or cell with no `r` follows the one before it."""
    from openpyxl.utils import column_index_from_string

    row = column = -1

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal row, column
        if tag.endswith("}row"):
            row = int(attributes["r"]) - 1 if "r" in attributes else row + 1
            column = -1
        elif tag.endswith("}c"):
            letters = attributes.get("r", "").rstrip(string.digits)
            if letters:
                row = int(attributes["r"].removeprefix(letters)) - 1
                column = column_index_from_string(letters) - 1
            else:
                column += 1
            visit((row, column), int(attributes.get("s", 0)))

    def refuse_doctype(*_: object) -> None:
        raise ValueError("a sheet has a DOCTYPE")

    parser = expat.ParserCreate(namespace_separator="}")
    parser.StartElementHandler = start
    parser.StartDoctypeDeclHandler = refuse_doctype  # Its entities could expand without bound.
    parser.Parse(xml, False)  # The XML may be only the beginning of a sheet.
