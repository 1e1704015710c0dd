"""The text of each kind of xlsx cell."""

import io
import re
import zipfile
from datetime import datetime

import openpyxl
import pytest
from openpyxl.chart import BarChart
from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH

from bncheck.errors import InputError
from bncheck.tabular import excel, excel_package
from bncheck.tabular.header import ExpectedHeader

NAMESPACE = 'xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"'
FORMATS = ["yyyy-mm-dd", "[h]:mm:ss", "0.0"]  # Styles 1, 2 and 3.
FIGURES_HEADER = '<row><c t="str"><v>x</v></c><c t="str"><v>p</v></c></row>'
STRINGS_TYPE = (
    '<Override PartName="/xl/sharedStrings.xml" '
    'ContentType="application/vnd.openxmlformats-officedocument.spreadsheetml.sharedStrings+xml"/>'
)
STRINGS_LINK = (
    '<Relationship Id="strings" Target="sharedStrings.xml" '
    'Type="http://schemas.openxmlformats.org/officeDocument/2006/relationships/sharedStrings"/>'
)
CHAIN_LINK = STRINGS_LINK.replace("sharedStrings", "calcChain").replace("strings", "chain")


@pytest.fixture
def saved(tmp_path):
    """Saves a workbook with this XML for its rows, its one shared string, and what follows the rows.

    Like every workbook from openpyxl or XlsxWriter, it asks to be calculated when it is opened.
    """

    def saved(rows, shared="<t>a</t>", after="", edit=lambda name, xml: xml):
        book = openpyxl.Workbook()
        for column, number_format in enumerate(FORMATS, 1):
            book.active.cell(1, column, 1).number_format = number_format
        template = io.BytesIO()
        book.save(template)
        with zipfile.ZipFile(template) as archive:
            parts = {name: archive.read(name).decode() for name in archive.namelist()}
        for name, end, entry in [
            ("[Content_Types].xml", "</Types>", STRINGS_TYPE),
            ("xl/_rels/workbook.xml.rels", "</Relationships>", STRINGS_LINK),
        ]:
            if "sharedStrings" not in parts[name]:
                parts[name] = parts[name].replace(end, entry + end)
        parts["xl/sharedStrings.xml"] = f"<sst {NAMESPACE}><si>{shared}</si></sst>"
        sheet = f"<worksheet {NAMESPACE}><sheetData>{rows}</sheetData>{after}</worksheet>"
        parts["xl/worksheets/sheet1.xml"] = sheet
        with zipfile.ZipFile(tmp_path / "book.xlsx", "w") as archive:
            for name, xml in parts.items():
                archive.writestr(name, edit(name, xml))
        return tmp_path / "book.xlsx"

    return saved


def one_cell(contents, attributes=""):
    return f'<row r="1"><c r="A1"{attributes}>{contents}</c></row>'


def sheets_of(path):
    return excel.Workbook(path).sheets(ExpectedHeader(names=("p",), values=()))


def rows_of(path):
    """A column headed `p` holds figures."""
    [sheet] = sheets_of(path)
    sheet.require_results()
    return list(sheet.rows(holds_figures=lambda label: label == "p"))


def prefixed(name, xml):
    if "worksheets" not in name:
        return xml
    return re.sub(r"<(/?)", r"<\1x:", xml).replace("xmlns=", "xmlns:x=")


@pytest.mark.parametrize(
    ("attributes", "contents", "text"),
    [
        ("", "<v>-12</v>", "-12"),
        ("", "<v>999999999999999</v>", "999999999999999"),
        (' t="n"', "<v>1.1000000000000001</v>", "1.1"),
        ("", "<v>2.5E-7</v>", "2.5e-07"),
        ("", "<v>2.0</v>", "2"),
        (' t="b"', "<v>0</v>", "False"),
        (' t="e"', "<f>1/0</f><v>#DIV/0!</v>", "#DIV/0!"),
        (' t="e"', "<v>#SPILL!</v>", "#SPILL!"),
        ("", "<f>1+2</f><v>3</v>", "3"),
        ("", '<f t="shared" si="0"/><v>3</v>', "3"),
        (' t="str"', "<f>B1</f><v> a &amp; b </v>", " a & b "),
        (' s="1"', "<v>45000</v>", "2023-03-15"),
        (' s="1"', "<v>45000.123456789</v>", "2023-03-15 02:57:46.667000"),
        (' s="1"', "<v>0.5</v>", "12:00:00"),
        (' t="d"', "<v>2024-01-01T00:00:00</v>", "2024-01-01"),
        (' t="inlineStr"', "<f>B1</f><is><t>a</t></is>", "a"),
        (' s="2"', "<v>1.5</v>", "1 day, 12:00:00"),
        (' s="3"', "<v>1.25</v>", "1.25"),
    ],
)
def test_a_value(saved, attributes, contents, text):
    path = saved(one_cell(contents, attributes))
    assert rows_of(path) == [[text]]


@pytest.mark.parametrize("is_shared", [True, False])
@pytest.mark.parametrize(
    ("xml", "text"),
    [
        ("<t>01</t>", "01"),
        ("<t>&lt;5 &#233;é\r\nb</t>", "<5 éé\nb"),
        ('<t xml:space="preserve"> a </t>', " a "),
        ("<t>a_x000D_b</t>", "a\rb"),
        ('<r><t xml:space="preserve">a </t></r><r><t>b</t></r>', "a b"),
    ],
)
def test_a_text(saved, is_shared, xml, text):
    if is_shared:
        path = saved(one_cell("<v>0</v>", ' t="s"'), shared=xml)
    else:
        path = saved(one_cell(f"<is>{xml}</is>", ' t="inlineStr"'))
    assert rows_of(path) == [[text]]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (one_cell("<v>7</v>", ' t="s"'), "not a readable"),
        (one_cell("<v>1</v>") + '<row r="2"><c r="A2">', "not a readable"),
    ],
)
def test_a_cell_without_a_value_is_refused(saved, rows, message):
    with pytest.raises(InputError, match=message):
        rows_of(saved(rows))


@pytest.mark.parametrize("edit", [lambda name, xml: xml, prefixed], ids=["plain", "prefixed"])
@pytest.mark.parametrize(
    "cell",
    [
        '<c r="B2"><f>1+2</f></c>',
        '<c r="B2"><f>1+2</f><v></v></c>',
        '<c r="B2"><f>1+2</f><v/></c>',
        '<c r="B2"><f>1+2</f><v>0</v></c>',
        '<c r="B2"><f t="shared" si="0"/></c>',
        '<c r="B2">\n  <f>1+2</f>\n  <v> </v>\n</c>',
        '<c r="B2" t="str"><f>1+2</f></c>',
        '<c r="B2" t="inlineStr"><f>1+2</f></c>',
        "<c><f>1+2</f></c>",
    ],
)
def test_a_formula_without_a_result_is_refused(saved, cell, edit):
    rows = one_cell("<v>1</v>") + f"<row><c><f>1+1</f><v>2</v></c>{cell}<c><v>3</v></c></row>"
    with pytest.raises(InputError, match="'Sheet', the formula in B2 has no stored result"):
        rows_of(saved(rows, edit=edit))


@pytest.mark.parametrize(
    ("old", "new"),
    [(' fullCalcOnLoad="1"', ""), (STRINGS_LINK, STRINGS_LINK + CHAIN_LINK)],
    ids=["saved by a spreadsheet", "edited after that"],
)
def test_a_calculated_zero_is_a_result(saved, old, new):
    path = saved(one_cell("<f>1-1</f><v>0</v>"), edit=lambda name, xml: xml.replace(old, new))
    assert rows_of(path) == [["0"]]


def test_a_zero_left_for_manual_calculation_is_no_result(saved):
    def manual(name, xml):
        return xml.replace('fullCalcOnLoad="1"', 'calcMode="manual" calcOnSave="0"')

    with pytest.raises(InputError, match="A1 has no stored result"):
        rows_of(saved(one_cell("<f>1+1</f><v>0</v>"), edit=manual))


@pytest.mark.parametrize(("style", "value"), [(2, "1704067200"), (1, "-1e15"), (2, "-1e300")])
def test_a_number_too_large_for_a_date_is_named(saved, style, value):
    path = saved(f'<row r="3"><c r="B3" s="{style}"><v>{value}</v></c></row>')
    with pytest.raises(InputError, match="'Sheet', row 3 has a number that is formatted as a date"):
        rows_of(path)


def test_strict_open_xml(saved):
    def strict(name, xml):
        return re.sub(
            r"schemas.openxmlformats.org/(spreadsheetml|officeDocument)/2006", r"purl.oclc.org/ooxml/\1", xml
        )

    path = saved(FIGURES_HEADER + '<row><c/><c s="3"><v>0.25</v></c></row>', edit=strict)
    assert rows_of(path)[1] == ["", "0.3"]


def test_a_password_is_named(tmp_path):
    (tmp_path / "book.xlsx").write_bytes(bytes.fromhex("d0cf11e0a1b11ae1") + bytes(504))
    with pytest.raises(InputError, match="protected by a password"):
        rows_of(tmp_path / "book.xlsx")


def test_rows_keep_their_places(saved):
    path = saved(
        '<row r="2"><c r="B2"><v>1</v></c></row>'
        '<row r="3" hidden="1"><c r="C3"><v>2</v></c><c r="D3" s="1"/></row>'
        '<row r="5"/>',
    )
    assert rows_of(path) == [["", "", ""], ["", "1", ""], ["", "", "2"]]


def test_a_far_cell_does_not_allocate_the_sheet(saved):
    path = saved(one_cell("<v>1</v>") + '<row r="1048576"><c r="XFD1048576"><v>2</v></c></row>')
    with pytest.raises(InputError, match="reaches row 1,048,576 and column XFD"):
        rows_of(path)


def test_a_far_style_is_no_cell(saved):
    path = saved(one_cell("<v>1</v>") + '<row r="1048576"><c r="XFD1048576" s="1"/></row>')
    assert rows_of(path) == [["1"]]


@pytest.mark.parametrize("epoch", [WINDOWS_EPOCH, MAC_EPOCH])
def test_dates_count_from_the_workbooks_epoch(tmp_path, epoch):
    book = openpyxl.Workbook()
    book.epoch = epoch
    book.active.append([datetime(2024, 2, 29, 13, 5)])
    book.save(tmp_path / "book.xlsx")
    assert rows_of(tmp_path / "book.xlsx") == [["2024-02-29 13:05:00"]]


@pytest.mark.parametrize("number_format", ['0 "kg"', r"0\ \k\g", "0.0E+00", r"_(* #,##0.0_);[Red]\-0"])
def test_a_unit_does_not_make_a_number_a_date(tmp_path, number_format):
    book = openpyxl.Workbook()
    book.active.cell(1, 1, 45).number_format = number_format
    book.save(tmp_path / "book.xlsx")
    assert rows_of(tmp_path / "book.xlsx") == [["45"]]


def test_a_formula_may_give_empty_text(saved):
    path = saved('<row r="1"><c r="A1"><v>1</v></c><c r="B1" t="str"><f>""</f><v></v></c></row>')
    assert rows_of(path)[0][0] == "1"


def test_hidden_sheets_and_charts_are_left_out(tmp_path):
    book = openpyxl.Workbook()
    for state in ("hidden", "veryHidden", "visible"):
        book.create_sheet(state).sheet_state = state
    book.create_chartsheet("chart").add_chart(BarChart())
    book.save(tmp_path / "book.xlsx")
    assert [sheet.title for sheet in sheets_of(tmp_path / "book.xlsx")] == ["Sheet", "visible"]


def test_a_changed_byte_is_refused(saved):
    path = saved(one_cell("<v>45000</v>", ' s="1"'))
    path.write_bytes(path.read_bytes().replace(b"yyyy-mm-dd", b"0000-00-00"))
    with pytest.raises(InputError, match=r"styles\.xml is damaged"):
        rows_of(path)


def test_the_unpacked_size_is_limited(saved, monkeypatch):
    monkeypatch.setattr(excel_package, "MAX_UNPACKED_BYTES", 100)
    with pytest.raises(InputError, match="unpacks to more than"):
        rows_of(saved(one_cell("<v>1</v>")))


@pytest.mark.parametrize(
    ("rows", "shown"),
    [
        ('<row r="3"><c r="B3" s="3"><v>0.25</v></c></row>', [["", ""], ["", "0.3"]]),
        ('<row><c s="3"><v>0.25</v></c><c s="3"><v>0.25</v></c></row>' * 2, [["0.25", "0.3"]] * 2),
        ('<row><c r="A2" s="3"/><c r="B2"><v>0.25</v></c><c r="C2" s="3"/></row>', [["", "0.25"]]),
        ('<row><c r="B2" s="3" t="s"><v>0</v></c></row>', [["", "a"]]),
        ('<row><c r="B2" s="3" t="b"><v>1</v></c></row>', [["", "True"]]),
    ],
    ids=["after a gap", "no places", "styles with no value", "text", "boolean"],
)
def test_a_format_shows_only_its_own_figure(saved, rows, shown):
    assert rows_of(saved(FIGURES_HEADER + rows))[1:] == shown


def test_a_long_merge_does_not_allocate_the_sheet(saved):
    rows = FIGURES_HEADER + '<row r="2"><c r="B2"><v>1</v></c><c r="ZZ2"><v>1</v></c></row>'
    path = saved(rows, after='<mergeCells><mergeCell ref="B2:B1048576"/></mergeCells>')
    with pytest.raises(InputError, match="reaches row 1,048,576"):
        rows_of(path)
