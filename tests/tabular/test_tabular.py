"""Reading and writing cases: CSV, xlsx, Parquet and frames."""

import csv
import gzip
import random
import re
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest

from bncheck import formats, tabular
from bncheck.errors import InputError
from bncheck.model.items import parse_given
from bncheck.model.matching import match_state, match_variable
from bncheck.model.network import Network, Variable

NET = Network(
    [
        Variable("Fire", ["true", "false"]),
        Variable("Car_damage", ["None", "NA", "Severe"]),
        Variable("Level", ["0", "1", "2.5"]),
        Variable("Cause", ["a", "A", ">=7.5"]),
    ]
)
CASES = [{"Fire": "true", "Car_damage": "None"}, {"Fire": "false", "Car_damage": "NA", "Level": "1"}]
PLAIN = "Fire,Car_damage,Level\ntrue,None,\nfalse,NA,1\n"


@pytest.fixture
def read(tmp_path):
    def read(content, name="cases.csv", network=NET):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tabular.read(tmp_path / name, network)

    return read


def workbook(path, *sheets, merge=None):
    book = openpyxl.Workbook()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    if merge:
        sheet.merge_cells(merge)
    book.save(path)
    return path


@pytest.mark.parametrize(
    "text",
    [
        *(PLAIN.replace(",", separator) for separator in (",", ";", "\t", "|", ", ", " ; ")),
        *(PLAIN.replace("\n", end) for end in ("\r\n", "\r", ",\n", "\n\n")),
        "\ufeff" + PLAIN.rstrip(),
        "Cases of Fire and Level and Cause\n\n" + PLAIN,
        "Target,Fire\nsep=;\n" + PLAIN.replace(",", ";"),
        "Fire  Car_damage Level\ntrue  None ?\nfalse NA  1 \n",
        ' FIRE ,"car damage",level\nTRUE, none ,N/A\nFalse,"NA",1.0\n',
        'Level;Fire;Car_damage\n?;true;None\n"1,0";false;NA\n',
    ],
)
def test_files_as_people_save_them(read, text):
    assert NET.decode(read(text).codes) == CASES


def test_gzip(read):
    assert NET.decode(read(gzip.compress(PLAIN.encode()), "cases.csv.gz").codes) == CASES


def test_rows_notes_and_carried_columns(read):
    cases = read("Study\nid,Fire,Level\n007,true,NaN\n\n,,\n008,,\n,?,?\n009,false\n")
    assert NET.decode(cases.codes) == [{"Fire": "true"}, {}, {}, {"Fire": "false"}]
    assert cases.codes.dtype == NET.code_type
    assert cases.rows.tolist() == [3, 6, 7, 8]
    assert cases.extra.to_dict("list") == {"id": ["007", "008", "", "009"]}
    assert cases.absent == ("Car_damage", "Cause")
    assert cases.notes == (
        "The header is in row 2; the text above it was skipped.",
        "Skipped 2 empty rows.",
        "Rows that end early were filled with empty cells: 8.",
        "Columns that are no variable are carried along: 'id'.",
        "Cells that say 'NaN' were read as unobserved.",
        "Rows that observe no variable are cases with no evidence: 6, 7.",
    )


def test_a_row_of_states_named_like_variables_is_not_the_header(read):
    network = Network(Variable(name, "012") for name in "012")
    assert network.decode(read("id,2\n0,1\n1,0\n", network=network).codes) == [{"2": "1"}, {"2": "0"}]


def test_insurance_keeps_the_state_none(read):
    network = formats.load("insurance")
    cases = read("Accident,AntiTheft\nNone,True\n,False\n", network=network)
    assert network.decode(cases.codes) == [{"Accident": "None", "AntiTheft": "True"}, {"AntiTheft": "False"}]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("Fire\ntrue\n\nflase\nx\n", r"row 4, column 'Fire'.*'flase'.*Did you mean 'false'.*true, false"),
        ("Fire\nNone\n", "Unknown state 'None'"),
        ("Level;Fire\n1,000;true\n", "Unknown state '1,000'"),
        ("Level,Fires\n1,maybe\n", "Did you mean 'Fire'"),
        ("Level,Fier\n1,true\n", "Did you mean 'Fire'"),
        ("Level,Fire (as reported)\n1,true\n", "Did you mean 'Fire'"),
        ("Fire,fire\ntrue,false\n", "Columns 1 and 2 are both 'Fire'"),
        ("x,y\n1,2\n", "No column is a variable"),
        ("Fire,Level\ntrue,2,5\n", "Row 2 has 3 cells"),
        ('Fire,note\ntrue,"open\nfalse,x\n', "row 2.*quotes"),
        ("Fire\n", "no rows"),
        ("", "empty"),
        (PLAIN.encode("utf-16"), "not UTF-8"),
    ],
)
def test_refusals(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


@pytest.mark.parametrize("name", ["x.xlsx", "x.parquet", "x.csv.gz", "x.xls"])
def test_a_missing_or_mislabelled_file_is_named(read, tmp_path, name):
    with pytest.raises(InputError, match=name):
        tabular.read(tmp_path / name, NET)
    with pytest.raises(InputError, match=name):
        read(PLAIN, name)


def test_id_columns_are_no_near_miss(read):
    assert list(read("case,Fire,Fire2,Level_id\n1,true,true,1\n").extra) == ["case", "Fire2", "Level_id"]


@pytest.mark.parametrize(
    ("name", "column"),
    [
        ("Fire", pd.Categorical(["false", None, "true"], categories=["unused", "false", "true"])),
        ("Fire", pd.Categorical(["false", None, "true"], categories=["true", "false"])),
        ("Fire", pd.array(["FALSE", None, "true"], dtype="string")),
        ("Fire", pd.array([False, None, True], dtype="boolean")),
        ("Fire", np.array([False, "?", "true"], dtype=object)),
        ("Level", [1.0, np.nan, 0.0]),
        ("Level", pd.array([1, None, 0], dtype="Int8")),
    ],
)
def test_frames_of_any_type(name, column):
    cases = tabular.read(pd.DataFrame({name: column}, index=["x", "y", "z"]), NET)
    assert cases.codes[:, NET.index[name]].tolist() == [1, -1, 0]
    assert cases.rows.tolist() == ["x", "y", "z"]


def test_true_is_not_taken_for_one():
    with pytest.raises(InputError, match=r"row b.*Unknown state 'True'"):
        tabular.read(pd.DataFrame({"Level": [1, True]}, index=["a", "b"], dtype=object), NET)


def test_evidence_in_the_index_is_not_dropped():
    with pytest.raises(InputError, match="'Fire' is in the index"):
        tabular.read(pd.DataFrame(CASES).set_index("Fire"), NET)


def test_a_formula_counts_as_its_stored_result(tmp_path):
    path = workbook(tmp_path / "typed.xlsx", [["Level", "x", "x"], [0], ["=A2+1"], [0], ["=A3+1.5"]])
    with zipfile.ZipFile(path) as typed, zipfile.ZipFile(tmp_path / "saved.xlsx", "w") as saved:
        for name in typed.namelist():
            xml = typed.read(name)
            for result in (b"1", b"2.5"):
                xml = re.sub(rb"<v ?/>|<v></v>", b"<v>%s</v>" % result, xml, count=1)
            saved.writestr(name, xml)
    assert tabular.read(tmp_path / "saved.xlsx", NET).codes[:, 2].tolist() == [0, 1, 0, 2]


def test_workbook(tmp_path):
    rows = [["Study"], [], [None, "Fire", "Level"], [None, True, 1], [None, None, 2.5], [None, False]]
    cases = tabular.read(workbook(tmp_path / "c.xlsx", [["About", "Fire"]], rows, merge="B4:B5"), NET)
    assert cases.codes[:, [0, 2]].tolist() == [[0, 1], [0, 2], [1, -1]]
    assert cases.rows.tolist() == [4, 5, 6]


def test_two_sheets_that_each_hold_cases_are_refused(tmp_path):
    sheet = [["Fire"], [True]]
    with pytest.raises(InputError, match="each hold"):
        tabular.read(workbook(tmp_path / "c.xlsx", sheet, sheet), NET)


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".xlsx", ".parquet"])
def test_what_is_written_reads_back(tmp_path, suffix):
    states = ["=1+1", "+x", "-x", "@x", "'=1+1", "-1", "01", "1", "a", " a", "a ", "None", "#N/A", 'é,"\n;']
    network = Network([Variable("=A", states), Variable("B", [*states[1:], "x\ry"])])
    codes = np.array([[i, i] for i in range(-1, len(states))] + [[-1, 0]], dtype=network.code_type)
    tabular.write(tabular.to_frame(network, codes), tmp_path / f"t{suffix}")
    assert tabular.read(tmp_path / f"t{suffix}", network).codes.tolist() == codes.tolist()


def test_text_stays_text_and_numbers_stay_exact(tmp_path):
    frame = pd.DataFrame({"=id": ["=1+1", "-1+1", None], "p": [-0.1 - 0.2, 1e-300, np.nan], "n": [-1, 2, 3]})
    tabular.write(frame, tmp_path / "t.csv")
    assert list(csv.reader((tmp_path / "t.csv").read_text().splitlines())) == [
        ["'=id", "p", "n"],
        ["'=1+1", "-0.30000000000000004", "-1"],
        ["'-1+1", "1e-300", "2"],
        ["", "", "3"],
    ]
    tabular.write(frame, tmp_path / "t.xlsx")
    header, first, *_ = openpyxl.load_workbook(tmp_path / "t.xlsx").active.rows
    cells = [(cell.value, cell.data_type) for cell in (header[0], *first)]
    assert cells == [("=id", "s"), ("=1+1", "s"), (-0.1 - 0.2, "n"), (-1, "n")]


@pytest.mark.parametrize(
    ("name", "column", "message"),
    [
        ("t.doc", [1], "ends in one of"),
        ("nowhere/t.csv", [1], "no folder"),
        ("t.xlsx", range(1_048_576), "1,048,575 rows"),
        ("t.xlsx", ["a", "\x07"], "cannot hold"),
    ],
)
def test_a_refused_write_leaves_nothing(tmp_path, name, column, message):
    with pytest.raises(InputError, match=message):
        tabular.write(pd.DataFrame({"x": column}), tmp_path / name)
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".parquet"])
def test_damaged_files_give_a_table_or_our_own_error(read, tmp_path, suffix):
    tabular.write(pd.DataFrame(CASES), tmp_path / f"whole{suffix}")
    whole = (tmp_path / f"whole{suffix}").read_bytes()
    rng = random.Random(0)
    refused = 0
    for _ in range(100):
        at = rng.randrange(len(whole))
        try:
            read(whole[:at] + bytes([rng.randrange(128)]) + whole[at + 1 :], f"damaged{suffix}")
        except InputError:
            refused += 1
    assert refused


def test_matching():
    assert match_variable(NET, " car DAMAGE") == "Car_damage"
    assert [match_state(NET["Fire"], True), match_state(NET["Level"], 1.0)] == ["true", "1"]
    assert parse_given(NET, ["cause=>=7.5", "Fire = TRUE", "Fire=true"]) == {"Cause": ">=7.5", "Fire": "true"}
    assert parse_given(Network([Variable("a=b", ["c=d"])]), ["a=b=c=d"]) == {"a=b": "c=d"}
    with pytest.raises(InputError, match="could be any of 'low', 'LOW'"):
        match_state(Variable("X", ["low", "LOW"]), "Low")


@pytest.mark.parametrize(
    ("items", "message"),
    [
        (["Fire"], "VARIABLE=STATE"),
        (["Fier=true"], "Did you mean 'Fire'"),
        (["Cause=>=7.6"], "Did you mean '>=7.5'"),
        (["Fire=true", "fire=false"], "two different states"),
    ],
)
def test_bad_evidence(items, message):
    with pytest.raises(InputError, match=message):
        parse_given(NET, items)


@pytest.mark.parametrize(("suffix", "separator"), [("csv", ","), ("tsv", "\t")])
def test_written_fields_are_quoted_and_exact(tmp_path, suffix, separator):
    text = ["a,b", 'say "x"', "two\nlines", "a\tb", None]
    columns = {"t,\t": text, "kind": pd.Categorical(text), "mixed": [True, 1, "=1", 1.0, None]}
    frame = pd.DataFrame(columns | {"p": [0.1, 1 / 3, 0.1, 5e-324, np.nan], "n": range(5)})
    tabular.write(frame, tmp_path / f"out.{suffix}")
    with (tmp_path / f"out.{suffix}").open(newline="") as file:
        assert list(csv.reader(file, delimiter=separator)) == [
            ["t,\t", "kind", "mixed", "p", "n"],
            ["a,b", "a,b", "True", "0.1", "0"],
            ['say "x"', 'say "x"', "1", "0.3333333333333333", "1"],
            ["two\nlines", "two\nlines", "'=1", "0.1", "2"],
            ["a\tb", "a\tb", "1.0", "5e-324", "3"],
            ["", "", "", "", "4"],
        ]
