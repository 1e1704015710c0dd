"""Whole workbooks: which sheet is read, merged cells, and the digits that each kind of column keeps."""

import openpyxl
import pandas as pd
import pytest

import bncheck
from bncheck import Network, Variable, tabular
from bncheck.errors import InputError

NET = Network(
    [
        Variable("A", ["yes", "no"], table=[0.230505, 0.769495]),
        Variable("N", ["1", "2", "0.3", str(1 / 3)], table=[0.25] * 4),
        Variable("X", ["[0, 0.8)", "[0.8, 2)"], table=[0.5, 0.5]),
        Variable("Y", ["a", "b"], ["X"], [[0.9, 0.1], [0.2, 0.8]]),
        Variable("Dose", ["10%", "08:00", "5-10"], table=[0.5, 0.25, 0.25]),
    ]
)
CASES = [["A", "N"], ["yes", 1], ["no", 2]]
CODES = [[0, 0], [1, 1]]
ALMOST_POINT_8 = 0.7 + 0.1


@pytest.fixture
def saved(tmp_path):
    """Saves sheets by their titles. The merges and formats are the first sheet's."""

    def saved(merges=(), formats=None, hidden=(), **sheets):
        book = openpyxl.Workbook()
        book.remove(book.active)
        for title, rows in sheets.items():
            sheet = book.create_sheet(title)
            sheet.sheet_state = "hidden" if title in hidden else "visible"
            for row in rows:
                sheet.append(row)
        for cells in merges:
            book.worksheets[0].merge_cells(cells)
        for cell, code in (formats or {}).items():
            book.worksheets[0][cell].number_format = code
        book.save(tmp_path / "book.xlsx")
        return tmp_path / "book.xlsx"

    return saved


@pytest.fixture
def written(tmp_path):
    """Saves columns with every digit of their floats, which openpyxl alone does not."""

    def written(columns):
        tabular.write(pd.DataFrame(columns), tmp_path / "book.xlsx")
        return tmp_path / "book.xlsx"

    return written


def codes(path):
    return tabular.read(path, NET).codes[:, :2].tolist()


def verdicts(path):
    return [result.verdict for result in bncheck.verify(NET, path)]


def test_states_and_measurements_are_rounded_as_in_a_spreadsheet(written):
    cases = tabular.read(written({"N": [0.1 + 0.2, 1 / 3], "X": [ALMOST_POINT_8, 0.799999999999999]}), NET)
    assert cases.codes[:, 1:3].tolist() == [[2, 1], [3, 0]]


def test_states_from_the_data_are_rounded(written):
    path = written({"X": [0.3, 0.1 + 0.2], "Y": [2.0**53 - 2, 2.0**53 - 1]})
    network = bncheck.fit([("X", "Y")], path)
    assert network["X"].states == ("0.3",)
    assert network["Y"].states == ("9007199254740990", "9007199254740991")


def test_weights_and_other_columns_keep_every_digit(written):
    cases = tabular.read(written({"A": ["yes"], "_weight": [0.1 + 0.2], "id": [ALMOST_POINT_8]}), NET)
    assert cases.weights.tolist() == [0.1 + 0.2]
    assert cases.extra["id"].tolist() == ["0.7999999999999999"]


def test_a_figure_under_general_keeps_every_digit(written):
    path = written({"target": ["A"], "state": ["yes"], "probability": [0.1 + 0.2]})
    assert [result.printed for result in bncheck.verify(NET, path)] == ["0.30000000000000004"]


def test_evidence_beside_predictions_is_read_as_cases_are(saved, written):
    assert verdicts(written({"X": [ALMOST_POINT_8], "Y=a": [0.2]})) == ["pass"]
    path = saved(data=[["X", "Y=a"], [0.79, 0.9], [0.79, 0.9]], formats={"A2": "0.0", "A3": '0.0 "kg"'})
    assert verdicts(path) == ["pass"]


@pytest.mark.parametrize("header", [["target", "state", "Probability"], ["given", "note", "P(A=yes)"]])
@pytest.mark.parametrize(
    ("value", "code", "verdict"),
    [
        (0.2349, "0.00", "pass"),
        (0.2349, "[<0.001]0.0E+00;0.0000", "wrong"),
        (0.23, "#.0000", "wrong"),
        (0.2305, '0.00"%"', "wrong"),
        (23.05, '0.00"%"', "pass"),
        (0.230505, "0." + "0" * 20, "pass"),
    ],
)
def test_a_figure_is_judged_as_it_is_shown(saved, header, value, code, verdict):
    question = ["A", "yes"] if "target" in header else ["-", "x"]
    assert verdicts(saved(data=[header, [*question, value]], formats={"C2": code})) == [verdict]


def test_a_figure_in_an_unknown_format_is_not_judged(saved):
    path = saved(data=[["target", "state", "probability"], ["A", "yes", 0.2305]], formats={"C2": "0.00‰"})
    with pytest.raises(InputError, match=r"sheet 'data', the format '0.00‰' of C2"):
        verdicts(path)


def test_a_merge_in_the_last_rows_counts_for_each(saved):
    rows = [["A", "N", "note"], ["yes", 1, "beside the table"], [], ["no", 2]]
    path = saved(data=rows, merges=["A2:A3", "B2:B3", "A4:A5", "B4:B6", "C2:C9"])
    assert codes(path) == [[0, 0], [0, 0], [1, 1], [1, 1], [-1, 1]]


def test_a_merged_header_is_no_case(saved):
    assert codes(saved(data=[CASES[0], [], *CASES[1:]], merges=["A1:A2", "B1:B2"])) == CODES


def test_a_header_may_have_two_levels(saved):
    assert codes(saved(data=[["A", "Group"], [None, "N"], *CASES[1:]], merges=["A1:A2"])) == CODES


@pytest.mark.parametrize("other", [[["A", "N", "X"]], [["A", "N"]], [["Sum"], ["=1+1"]]])
def test_an_empty_template_or_a_summary_is_passed_over(saved, other):
    assert codes(saved(other=other, data=CASES)) == CODES


def test_a_sheet_of_formulas_is_not_taken_for_a_template(saved):
    with pytest.raises(InputError, match="'other', the formula in A2"):
        codes(saved(other=[["A", "N", "X"], ["=data!A2"]], data=CASES))


@pytest.mark.parametrize("visible", [[], [["Notes"], ["Some text"]], [["A", "N"]]])
def test_a_hidden_table_is_named(saved, visible):
    with pytest.raises(InputError, match="hidden sheet 'data'"):
        codes(saved(front=visible, data=CASES, hidden=["data"]))


def test_a_sheet_without_rows_is_named(saved):
    with pytest.raises(InputError, match="'data' is empty, or has no rows"):
        codes(saved(front=[["Notes"]], data=CASES[:1]))


@pytest.mark.parametrize(
    ("value", "code", "hint"),
    [(0.1, "0%", "'10%' into a number"), (1 / 3, "hh:mm", "date or time"), (45422, "d-mmm", "date or time")],
)
def test_a_converted_state_is_explained(saved, value, code, hint):
    with pytest.raises(InputError, match=f"row 2.*{hint}. Format the column as Text"):
        codes(saved(data=[["Dose"], [value]], formats={"A2": code}))
    answers = [["target", "state", "probability"], ["Dose", value, 0.5]]
    with pytest.raises(InputError, match=f"row 2.*{hint}"):
        verdicts(saved(data=answers, formats={"B2": code}))
