"""Rows that are no cases, notes that reach Python, and signs in written files."""

import csv
import warnings

import pandas as pd
import pytest

import bncheck
from bncheck import Network, Variable, tabular
from support.small import AB, rows

BITS = Network(Variable(name, ["0", "1"], (), [0.5, 0.5]) for name in "AB")


def read(tmp_path, text, network=BITS):
    (tmp_path / "t.csv").write_text(text)
    return tabular.read(tmp_path / "t.csv", network)


@pytest.mark.parametrize(
    "last",
    ["Total,1,1", "TOTALS:,1,1", "Grand total,,", "**Sum**,12,40%", "Total (n=2),1,1", "Total", ",Total,1"],
)
def test_a_row_of_totals_is_skipped_with_a_note(tmp_path, last):
    cases = read(tmp_path, f"id,A,B\nx,0,1\ny,1,0\n{last}\n")
    assert cases.codes.tolist() == [[0, 1], [1, 0]]
    assert "Rows of totals were skipped: 4." in cases.notes


def test_totals_in_a_workbook_and_between_groups(tmp_path):
    frame = pd.DataFrame({"id": ["x", "North Total", "y", "Total"], "A": [1, 1, 0, 1], "B": 0})
    tabular.write(frame, tmp_path / "t.xlsx")
    assert list(tabular.read(tmp_path / "t.xlsx", BITS).rows) == [2, 4]


def test_the_word_total_in_a_case_does_not_lose_it(tmp_path):
    loss = Network([Variable("Loss", ["total", "partial"], (), [0.5, 0.5]), BITS["B"]])
    assert len(read(tmp_path, "Loss,B\npartial,0\nTotal,1\n", loss).codes) == 2
    assert len(read(tmp_path, "id,A,B\nx,s0,s1\nTotal,s1,s1\n", AB).codes) == 2
    repeated = read(tmp_path, "kind,A,B\ntotal,0,1\npartial,1,1\ntotal,1,1\n")
    assert len(repeated.codes) == 3
    assert "These rows are labelled like totals, and were read as cases: 2, 4." in repeated.notes


def test_a_frame_with_totals_is_refused():
    frame = pd.DataFrame({"A": [0, 1], "B": [1, 0]})
    frame.loc["Total"] = frame.sum()
    with pytest.raises(bncheck.InputError, match="look like totals: Total"):
        bncheck.posteriors(BITS, frame)


TWELVE_CASES = "".join(f"{i},{i % 2},{int(i % 3 > 0)}\n" for i in range(12))
"""After the id, the columns sum to 6 and 8."""


@pytest.mark.parametrize("last", [",6,8", "All,6,8", "12,6,8", "66,6.0,8.0"])
def test_a_last_row_of_sums_adds_no_state(tmp_path, last):
    (tmp_path / "t.csv").write_text(f"id,A,B\n{TWELVE_CASES}{last}\n")
    with pytest.warns(UserWarning) as caught:
        fitted = bncheck.fit([("A", "B")], tmp_path / "t.csv")
    assert [variable.states for variable in fitted] == [("0", "1"), ("0", "1")]
    assert "Rows of totals were skipped: 14." in [str(each.message) for each in caught]


def test_a_sum_of_measurements_and_weights_is_no_case(tmp_path):
    age = Network([Variable("Age", ["(0, 50]", "(50, inf]"], (), [0.5, 0.5]), AB["A"]])
    cases = read(tmp_path, "Age,A,_weight\n" + "33.33,s0,2\n" * 6 + "200.00,,12\n", age)
    assert cases.codes.tolist() == [[0, 0]] * 6


@pytest.mark.parametrize("as_file", [False, True])
def test_a_last_state_with_half_of_the_weight_is_kept(tmp_path, as_file):
    frame = pd.DataFrame({"A": list("abcdefghijk"), "B": ["x"] * 10 + [None], "_weight": [5] * 10 + [50]})
    frame.to_csv(tmp_path / "t.csv", index=False)
    found = bncheck.learn([("A", "B")], tmp_path / "t.csv" if as_file else frame, missing="available")
    assert found.network["A"].table.tolist() == pytest.approx([0.05] * 10 + [0.5])
    assert any("holds the sums" in note for note in found.notes)


def test_a_measurement_that_equals_the_sum_of_the_others_is_kept(tmp_path):
    age = Network([Variable("Age", ["(0, 30]", "(30, inf]"], (), [0.5, 0.5])])
    cases = read(tmp_path, "Age\n" + "5\n" * 10 + "50\n", age)
    assert cases.codes.ravel().tolist() == [0] * 10 + [1]


def test_one_sum_under_the_label_of_a_pandas_margin_is_no_case(tmp_path):
    cases = read(tmp_path, "A,B,_weight\n" + "s0,s1,5\n" * 10 + "All,,50\n", AB)
    assert cases.weights.tolist() == [5] * 10


def test_a_large_figure_after_another_and_many_tiny_ones_is_no_sum():
    frame = pd.DataFrame({"A": None, "risk": [1e-6] * 12 + [0.999, 0.9995]})
    assert len(tabular.read(frame, BITS).codes) == 14


def test_a_frame_that_ends_in_its_sums_is_refused():
    frame = pd.DataFrame({"A": [0, 1] * 6, "B": [1, 0] * 6})
    frame.loc[len(frame)] = frame.sum()
    with pytest.raises(bncheck.InputError, match="look like totals: 12"):
        bncheck.fit([("A", "B")], frame)


@pytest.mark.parametrize("cells", [[[1], [2], [3], [6]], [[1], {}, None, 6], [[1], {}, None, "x"]])
def test_a_carried_column_may_hold_anything(cells):
    frame = pd.DataFrame({"extra": cells, "A": [0, 1, 0, None]})
    assert len(tabular.read(frame, BITS).codes) == 4


COUNTS = Network(Variable(name, map(str, range(-1, 13))) for name in "AB")


@pytest.mark.parametrize(
    ("cases", "noted"),
    [
        ("0,0 1,1 2,2 3,3", False),
        ("0,0 " * 20 + "1,1 1,1", False),
        ("1,1 -1,-1 " * 10 + "1,1 1,1", False),
        ("1,1 " * 12 + "12,1", False),
        ("1,0 1,0 1,0 3,0", True),
        ("1,1 " * 12 + "12,12", True),
    ],
)
def test_a_case_that_may_be_a_sum_by_chance_is_kept(tmp_path, cases, noted):
    found = read(tmp_path, "\n".join(["A,B", *cases.split()]), COUNTS)
    assert len(found.codes) == len(cases.split())
    assert any("holds the sums" in note for note in found.notes) == noted


@pytest.mark.parametrize(
    "text",
    [
        "```csv\nid,A,B\nx,0,1\n```\n",
        "Here it is:\n~~~\nid,A,B\nx,0,1\n~~~\nSay if you need more, such as ids, dates, or names.\n",
        "id,A,B\nx,0,1\n```\n",
        "```\nA,B\n0,1\n```",
        "| A | B |\n|:---|---:|\n| 0 | 1 |\n",
    ],
)
def test_markdown_is_no_case(tmp_path, text):
    assert read(tmp_path, text).codes.tolist() == [[0, 1]]


def test_what_follows_the_fence_is_not_lost_unseen(tmp_path):
    assert "the text below it was skipped" in read(tmp_path, "```\nA,B\n0,1\n```\n1,1\n").notes[0]
    with pytest.raises(bncheck.InputError, match="Row 5 opens a second fenced block"):
        read(tmp_path, "```\nA,B\n0,1\n```\n```\nA,B\n1,1\n```\n")


@pytest.mark.parametrize("function", [bncheck.posteriors, bncheck.fit])
def test_the_readers_notes_are_warnings_at_the_users_line(function):
    with pytest.warns(UserWarning, match="no variable.*'Detector'") as caught:
        function(AB, rows("00 11").assign(Detector="s0"))
    assert caught[0].filename == __file__
    with warnings.catch_warnings(action="error"):
        function(AB, rows("00 11"))


PLAIN = ["+", "-", "++", "+/-", "=", "-1", "-.5", "-1e-5", "+5%", " a", "a=b"]
FORMULAS = ["=1+1", "+ve", "-1+1", "@SUM(A1)", " =A1", "\t=A1", "--A1", "-2+3+cmd|' /C calc'!A0"]


def test_only_formulas_are_escaped_and_every_state_is_read_back(tmp_path):
    states = [*PLAIN, *FORMULAS, "'+", "''=x", "'a", " "]
    tabular.write(pd.DataFrame({"X": states}), tmp_path / "t.csv")
    with (tmp_path / "t.csv").open(newline="") as file:
        cells = [cell for (cell,) in csv.reader(file)][1:]
    assert cells[: len(PLAIN) + len(FORMULAS)] == PLAIN + [f"'{text}" for text in FORMULAS]
    codes = tabular.read(tmp_path / "t.csv", Network([Variable("X", states)])).codes
    assert codes.ravel().tolist() == list(range(len(states)))


def test_signs_with_an_apostrophe_are_still_read(tmp_path):
    signs = Network([Variable("X", ["+", "-"])])
    assert read(tmp_path, "X\n'-\n'+\n", signs).codes.tolist() == [[1], [0]]
