"""An xlsx file as the zip archive of XML that it is, for what calamine does not check or report."""

import io
import posixpath
import zipfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from xml.etree.ElementTree import Element

from defusedxml import ElementTree

from bncheck.errors import InputError
from bncheck.tabular.number_formats import GENERAL
from bncheck.tabular.sheet_xml import Place, cell_styles

MAX_UNPACKED_BYTES = 2**30

_COMPOUND_FILE = b"\xd0\xcf\x11\xe0"  # How an encrypted workbook starts, and one of Excel 97 too.
_TRUE, _FALSE = ("1", "true"), ("0", "false")


@contextmanager
def reading_workbook() -> Iterator[None]:
    """Turn a library's failure to read a workbook into our own error."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # The libraries share no class of error for a damaged file.
        raise InputError(f"This is not a readable xlsx workbook ({error}).") from error


class Package:
    def __init__(self, content: bytes) -> None:
        if content.startswith(_COMPOUND_FILE):
            raise InputError(
                "The workbook is protected by a password, or is an .xls file under another name. "
                "Save a copy as .xlsx with no password."
            )
        self._archive = zipfile.ZipFile(io.BytesIO(content))
        if sum(part.file_size for part in self._archive.infolist()) > MAX_UNPACKED_BYTES:
            raise InputError("The workbook unpacks to more than 1 GB, which is the limit. Use CSV.")
        if damaged := self._archive.testzip():  # calamine stops reading a part before its checksum.
            raise zipfile.BadZipFile(f"{damaged} is damaged")
        book_part = dict(self._links("").values())["officeDocument"]
        self._book = self._parsed(book_part)
        self._book_links = self._links(book_part)
        self._parts_by_kind = dict(self._book_links.values())

    def sheet_xml(self, title: str) -> bytes:
        sheet = next(each for each in self._book.iterfind("{*}sheets/{*}sheet") if each.get("name") == title)
        # Strict Open XML has this attribute in another namespace.
        link = next(value for name, value in sheet.items() if name.endswith("}id"))
        _, part = self._book_links[link]
        return self._archive.read(part)

    def has_placeholders(self) -> bool:
        """Whether the writer left the formulas to be calculated later. XlsxWriter stores 0 for each then.

        Only a program that calculates writes the order in which it did so, the calculation chain.
        """
        settings = self._book.find("{*}calcPr")
        if settings is None or "calcChain" in self._parts_by_kind:
            return False
        return settings.get("fullCalcOnLoad") in _TRUE or settings.get("calcOnSave") in _FALSE

    def number_formats(self, title: str, columns: Collection[int]) -> dict[Place, str]:
        """The format of the cells in some columns. It is General for a cell that is left out."""
        codes = self._formats_by_style() if columns else {}
        styles = cell_styles(self.sheet_xml(title), columns) if codes else {}
        return {place: codes[style] for place, style in styles.items() if style in codes}

    def _formats_by_style(self) -> dict[int, str]:
        """The number format of each style that has one."""
        from openpyxl.styles.numbers import BUILTIN_FORMATS

        if "styles" not in self._parts_by_kind:
            return {}
        styles = self._parsed(self._parts_by_kind["styles"])
        codes = dict(BUILTIN_FORMATS)
        for custom in styles.iterfind("{*}numFmts/{*}numFmt"):
            codes[int(custom.attrib["numFmtId"])] = custom.attrib["formatCode"] or GENERAL
        ids = [int(xf.get("numFmtId", 0)) for xf in styles.iterfind("{*}cellXfs/{*}xf")]
        used = [codes.get(each, f"built-in {each}") for each in ids]  # Other ids depend on the language.
        return {style: code for style, code in enumerate(used) if code != GENERAL}

    def _parsed(self, part: str) -> Element:
        return ElementTree.fromstring(self._archive.read(part))

    def _links(self, source: str) -> dict[str, tuple[str, str]]:
        """The kind and name of each part that a part refers to, by its id. The archive itself has no name."""
        folder, name = posixpath.split(source)
        links = {}
        for link in self._parsed(posixpath.join(folder, "_rels", f"{name}.rels")):
            part = posixpath.normpath(posixpath.join(folder, link.attrib["Target"])).lstrip("/")
            links[link.attrib["Id"]] = posixpath.basename(link.attrib["Type"]), part
        return links
