"""A long table's conditions, joint targets, fractions and coarse figures; the tolerance; the stored run."""

import io
import itertools
import textwrap
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import bncheck
from bncheck.errors import InputError
from bncheck.model.network import Network, Variable
from support import ROOT

KETTLE = Network(
    [
        Variable("Cold", ["yes", "no"], [], [0.25, 0.75]),
        Variable("Tea", ["yes", "no"], ["Cold"], [[0.8, 0.2], [0.4, 0.6]]),
    ],
    "kettle",
)


def table(text):
    return pd.read_csv(io.StringIO(text), dtype=str, keep_default_na=False)


def verdicts(answers, model=KETTLE, **keywords):
    return [result.verdict for result in bncheck.verify(model, answers, **keywords)]


def coin(p):
    return Network([Variable("X", "ab", [], [p, 1 - p])])


def figures(*printed):
    return pd.DataFrame({"target": "X", "state": "a", "probability": printed})


@pytest.mark.parametrize(
    ("question", "right", "wrong"),
    [
        ("Tea,yes,,Cold=yes,", "0.8000", "0.5000"),
        ("Cold,yes,,Tea=yes,", "0.2500", "0.4000"),
        ("Cold,yes,Tea=yes,,", "2/5", "399/1000"),
        ('Tea,yes,,"Cold=0.5,0.5",', "0.6000", "0.5000"),
        ('Cold,yes,Tea=yes,"Cold=0.5,0.5",', "2/3", "0.4000"),
        ('Cold,yes,,,"Cold=0.75,0.25"', "0.5000", "0.2500"),
        ('Cold,yes,,Tea=no,"Cold=0.75,0.25"', "0.5000", "0.2500"),
        ("Cold; Tea,yes; no,,,", "0.0500", "0.3000"),
        ('"Tea, Cold","yes, no",,,', "0.3000", "0.0500"),
        ("Cold; Tea,yes; no,,Cold=yes,", "0.2000", "0.0500"),
    ],
)
def test_every_part_of_the_question_counts(question, right, wrong):
    text = f"target,state,given,do,likelihood,probability\n{question},{right}\n{question},{wrong}\n"
    assert verdicts(table(text)) == ["pass", "wrong"]


def test_the_manuals_examples():
    manual = (ROOT / "docs/verifying.md").read_text(encoding="utf-8")
    wide, long = (textwrap.dedent(block) for block in manual.split("\n\n") if block.startswith("    "))
    assert verdicts(table(wide), "fire-alarm") == ["pass"]
    assert verdicts(table(long), "fire-alarm") == ["pass"] * 5


def test_a_joint_too_large_to_number_is_refused():
    model = Network([Variable(f"X{i}", "ab", [], [0.5, 0.5]) for i in range(70)])
    figure = pd.DataFrame({"target": [";".join(model.names)], "state": ";".join("a" * 70), "probability": 0})
    with pytest.raises(InputError, match="too many states"):
        verdicts(figure, model)


def test_a_joint_of_states_that_hold_commas():
    bins = ["(0, 1]", "(1, 2]"]
    model = Network([Variable("A", bins, [], [0.1, 0.9]), Variable("B", bins, [], [0.3, 0.7])])
    assert verdicts(table('target,state,probability\n"A, B","(0, 1], (1, 2]",0.070'), model) == ["pass"]


@pytest.mark.parametrize(
    ("column", "cell"),
    [
        ("intervention", "none"),
        ("Do 2", "x"),
        ("liklihood", "3"),
        ("Cold", "yes"),
        ("scenario", "do(Cold=yes)"),
        ("forced", "Cold"),
    ],
)
def test_a_column_that_could_change_the_question_is_refused(column, cell):
    with pytest.raises(InputError, match=f"column '{column}'"):
        verdicts(table(f"target,state,given,{column},probability\nTea,yes,,{cell},0.5000"))


def test_other_columns_are_named_in_a_note():
    report = bncheck.verify(
        KETTLE, table("target,state,given,page,note,probability\nTea,yes,,7,Cold=no?,.50")
    )
    assert report.ok and report.details["notes"] == ["These columns were ignored: 'page', 'note'."]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ("Cold=yes,Cold=no,", "both set with do and observed"),
        (',,"Cold=1,2,3"', "needs 2 finite numbers"),
        (',"Cold=0.5,0.9",', "sum of 1"),
        (",Cold=maybe,", "Unknown state 'maybe'"),
    ],
)
def test_a_bad_condition_names_its_row(cells, message):
    with pytest.raises(InputError, match=f"row 0.*{message}"):
        verdicts(table(f"target,state,given,do,likelihood,probability\nTea,yes,{cells},0.5"))


def test_a_figure_too_coarse_to_tell_anything():
    assert verdicts(figures("0.0", "0.0163", "0.02"), coin(0.0163)) == ["inconclusive", "pass", "pass"]
    assert verdicts(figures("1.0"), coin(0.9837)) == ["inconclusive"]
    assert verdicts(figures("0.0"), coin(0.0)) == ["pass"]
    assert verdicts(figures("0.0"), coin(0.06)) == ["wrong"]


def test_a_zero_that_lost_its_trailing_zeros_is_held_to_the_other_figures_decimals():
    assert verdicts(figures("0.0", "0.000"), coin(0.0004)) == ["pass", "pass"]
    assert verdicts(figures("0.0", "0.001"), coin(0.0006)) == ["inconclusive", "pass"]


@pytest.mark.parametrize("decimals", [2, 3, 4])
def test_right_figures_that_pandas_rounded_pass(decimals):
    posteriors = bncheck.query("alarm", given={"BP": "LOW", "CO": "HIGH", "HR": "HIGH", "PVSAT": "HIGH"})
    table = posteriors.round(decimals).rename_axis(["target", "state"]).reset_index()
    assert bncheck.verify("alarm", table.assign(given="BP=LOW; CO=HIGH; HR=HIGH; PVSAT=HIGH")).status == 0


def test_a_heading_of_several_words_is_not_split_into_empty_predictions(tmp_path):
    path = tmp_path / "predictions.csv"
    path.write_text("Prob X=a\n0.0163\n")
    with pytest.raises(InputError, match="Prob X=a"):
        bncheck.verify(coin(0.0163), path, cases=pd.DataFrame({"X": [None]}))


def test_figures_that_pass_do_not_hide_a_coarse_one():
    assert bncheck.verify(coin(0.0163), figures("0.0", "0.02", "0.0163")).status == 2
    assert bncheck.verify(coin(0.0163), figures("0.02", "0.0163")).status == 0


PARTS = ("answers", "samples", "data")
RARE = pd.DataFrame({"X": ["a"] * 163 + ["b"] * 9837})
TELLING = {"answers": figures("0.0163"), "samples": RARE, "data": RARE}
IDLE = {"answers": figures("0.0", "0.0", "0.0163"), "samples": RARE.tail(5), "data": RARE.assign(X=None)}


@pytest.mark.parametrize(("passing", "idle"), list(itertools.permutations(PARTS, 2)))
def test_a_part_that_passes_does_not_hide_one_that_shows_nothing(tmp_path, passing, idle):
    model, first = coin(0.0163), {passing: TELLING[passing]}
    assert bncheck.verify(model, **first, **{idle: TELLING[idle]}).status == 0
    report = bncheck.verify(model, **first, **{idle: IDLE[idle]}, out=tmp_path)
    assert report.status == bncheck.read_report(tmp_path).status == 2
    assert {each.verdict for each in report if each.backend == passing} == {"pass"}
    named = f"the {'fit' if idle == 'data' else idle} could not be confirmed."
    assert report.conclusion.startswith(f"Nothing failed, but {named}")
    assert named in repr(report) and named in report._repr_html_()
    assert named in bncheck.write_report(tmp_path).read_text()
    junit = ElementTree.parse(bncheck.write_report(tmp_path, tmp_path / "junit.xml"))
    assert [error.text for error in junit.iter("error")] == [named.capitalize()]


def test_a_failure_leaves_the_other_parts_their_verdicts():
    found = verdicts(figures("0.5"), coin(0.0163), samples=IDLE["samples"], data=RARE)
    assert found == ["wrong", "inconclusive", "pass"]


def test_a_tolerance_replaces_the_digits():
    assert verdicts(figures("0.2400", "0.2", "0.2406"), coin(0.2305), tolerance=0.01) == [
        "pass",
        "wrong",
        "wrong",
    ]
    with pytest.raises(InputError, match="tolerance must be 0 or more"):
        verdicts(figures("0.2"), coin(0.2), tolerance=-1)


def test_an_unrounded_float32_gets_its_own_precision_and_a_short_figure_does_not():
    near = np.float32(0.1230505) + np.float32(1.2e-7)
    for printed in (near, float(near), str(near)):
        assert verdicts(figures(printed), coin(0.1230505)) == ["pass"]
    assert verdicts(figures("0.1230506"), coin(0.1230505)) == ["wrong"]
    assert verdicts(figures(np.float32(0.12306)), coin(0.1230505)) == ["wrong"]


def test_the_run_is_stored_with_its_inputs_and_has_a_page(tmp_path):
    (tmp_path / "a.csv").write_text('target,state,do,probability\nTea,yes,"Cold=0.5,0.5",0.5000\n')
    rows = bncheck.sample(KETTLE, 500, seed=0)
    report = bncheck.verify(KETTLE, tmp_path / "a.csv", samples=rows, data=rows, out=tmp_path / "run")
    stored = bncheck.read_report(tmp_path / "run")
    assert stored.results == report.results and stored.details["estimator"] == report.details["estimator"]
    assert [result.verdict for result in stored] == ["wrong", "pass", "wrong"]
    assert [each["role"] for each in stored.details["inputs"]] == ["answers"]
    assert "do(Cold=0.5,0.5)" in bncheck.write_report(tmp_path / "run").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({}, "nothing to verify"),
        ({"answers": "a.csv", "do": {"Cold": "yes"}}, "go with --samples"),
        ({"data": "a.csv", "cases": "b.csv"}, "go with a table of answers"),
        ({"samples": "a.csv", "tolerance": 0.1}, "no tolerance"),
    ],
)
def test_an_option_that_would_be_ignored_is_refused(keywords, message):
    with pytest.raises(InputError, match=message):
        bncheck.verify(KETTLE, **keywords)
