"""An xlsx file as the zip archive of XML that it is, for what calamine does not check or report."""

import io
import posixpath
import re
import string
import zipfile
from xml.parsers import expat

from defusedxml import ElementTree

from bncheck.errors import InputError

MAX_UNPACKED_BYTES = 2**30
MAX_SPANNED_CELLS = 50_000_000
"""calamine takes 32 bytes for each cell of the rectangle around a sheet's values, empty or not."""

NumberFormats = dict[int, dict[int, str]]
"""The format of each cell that has one, by its row and its column. Both count from 0."""

_GENERAL = "General"
_LINK_ID = "{http://schemas.openxmlformats.org/officeDocument/2006/relationships}id"
# An element that ends in `/>` is a cell with a style and no value.
_COLUMN_WITH_VALUE = re.compile(rb' r="([A-Z]+)[0-9]+"[^>/]*>')
_ROW_WITH_VALUE = re.compile(rb' r="[A-Z]+([0-9]+)"[^>/]*>')
# Of the formulas with an empty value, only those of the type `str` have a result: the empty text.
_FORMULA_WITHOUT_RESULT = re.compile(
    rb'<c (?![^>]*t="str")[^>]*?r="(\w+)"[^>]*><f\b[^>]*(?:/>|>[^<]*</f>)(?:<v ?/>|<v></v>)?</c>'
)


class Package:
    def __init__(self, content: bytes) -> None:
        self._archive = zipfile.ZipFile(io.BytesIO(content))
        if sum(part.file_size for part in self._archive.infolist()) > MAX_UNPACKED_BYTES:
            raise InputError("The workbook unpacks to more than 1 GB, which is the limit. Use CSV.")
        if damaged := self._archive.testzip():  # calamine stops reading a part before its checksum.
            raise zipfile.BadZipFile(f"{damaged} is damaged")

    def sheet_xml(self, title: str) -> bytes:
        return self._archive.read(self._sheet_part(title))

    def number_formats(self, xml: bytes) -> NumberFormats:
        """Of the sheet that has this XML."""
        by_style = self._formats_by_style()
        return _formatted_cells(xml, by_style) if by_style else {}

    def _formats_by_style(self) -> dict[int, str]:
        """The number format of each style that has one."""
        from openpyxl.styles.numbers import BUILTIN_FORMATS

        parts = dict(self._links(self._book_part()).values())
        if "styles" not in parts:
            return {}
        styles = ElementTree.fromstring(self._archive.read(parts["styles"]))
        codes = dict(BUILTIN_FORMATS)
        for custom in styles.iterfind("{*}numFmts/{*}numFmt"):
            codes[int(custom.attrib["numFmtId"])] = custom.attrib["formatCode"]
        used = [codes.get(int(xf.get("numFmtId", 0)), _GENERAL) for xf in styles.iterfind("{*}cellXfs/{*}xf")]
        return {style: code for style, code in enumerate(used) if code != _GENERAL}

    def _book_part(self) -> str:
        return dict(self._links("").values())["officeDocument"]

    def _sheet_part(self, title: str) -> str:
        book = self._book_part()
        sheets = ElementTree.fromstring(self._archive.read(book)).iterfind("{*}sheets/{*}sheet")
        link = next(sheet.attrib[_LINK_ID] for sheet in sheets if sheet.attrib["name"] == title)
        _, part = self._links(book)[link]
        return part

    def _links(self, source: str) -> dict[str, tuple[str, str]]:
        """The kind and name of each part that a part refers to, by its id. The archive itself has no name."""
        folder, name = posixpath.split(source)
        listed = self._archive.read(posixpath.join(folder, "_rels", f"{name}.rels"))
        links = {}
        for link in ElementTree.fromstring(listed):
            part = posixpath.normpath(posixpath.join(folder, link.attrib["Target"])).lstrip("/")
            links[link.attrib["Id"]] = posixpath.basename(link.attrib["Type"]), part
        return links


def check_sheet(title: str, xml: bytes) -> None:
    """Refuse a formula that calamine would read as an empty cell, and a sheet that would exhaust memory."""
    from openpyxl.utils import column_index_from_string, get_column_letter

    formula = _FORMULA_WITHOUT_RESULT.search(xml) if b"<f" in xml else None  # The plain search is quicker.
    if formula:
        problem = f"In the sheet {title!r}, the formula in {formula[1].decode()} has no stored result."
        raise InputError(f"{problem} Open the file in a spreadsheet and save it.")
    columns = {letters.decode() for letters in set(_COLUMN_WITH_VALUE.findall(xml))}
    width = max(map(column_index_from_string, columns), default=0)
    height = max(map(int, set(_ROW_WITH_VALUE.findall(xml))), default=0)
    if height * width > MAX_SPANNED_CELLS:
        raise InputError(
            f"The sheet {title!r} reaches row {height:,} and column {get_column_letter(width)}, and the "
            f"limit is {MAX_SPANNED_CELLS:,} cells. Delete any stray cell far from the table, or use CSV."
        )


def _formatted_cells(xml: bytes, by_style: dict[int, str]) -> NumberFormats:
    """A row or a cell that does not give its place, in `r`, follows the one before it."""
    from openpyxl.utils import column_index_from_string

    formats: NumberFormats = {}
    row = column = -1

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal row, column
        if tag.endswith("}row"):
            row = int(attributes["r"]) - 1 if "r" in attributes else row + 1
            column = -1
        elif tag.endswith("}c"):
            letters = attributes.get("r", "").rstrip(string.digits)
            column = column_index_from_string(letters) - 1 if letters else column + 1
            style = int(attributes.get("s", 0))
            if style in by_style:
                formats.setdefault(row, {})[column] = by_style[style]

    def refuse_doctype(*_: object) -> None:
        raise ValueError("a sheet has a DOCTYPE")

    parser = expat.ParserCreate(namespace_separator="}")
    parser.StartElementHandler = start
    parser.StartDoctypeDeclHandler = refuse_doctype  # Its entities could expand without bound.
    parser.Parse(xml, True)
    return formats
