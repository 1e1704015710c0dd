"""A check of the user's own file judges how each library reads it, and gives a way in that works."""

import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bncheck
from bncheck import Network, Variable
from support import READERS, SHARED
from support.pages import page_of, words

EVERY_FORMAT = "xdsl+bif+xmlbif+net"


@pytest.fixture(autouse=True)
def kettle(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cold = Variable("Is cold", ("yes", "no"), (), [0.25, 0.75])
    tea = Variable("Tea", ("yes", "no"), ("Is cold",), [[0.8, 0.2], [0.5, 0.5]])
    with pytest.warns(UserWarning, match="identifiers"):
        bncheck.save(Network([cold, tea]), "my kettle.xdsl")


def checked(fault, formats="xdsl", model="my kettle.xdsl", **keywords):
    report = bncheck.check(model, backends=READERS, options={"fault": fault, "formats": formats}, **keywords)
    return report, next((result for result in report if result.task == "read"), None)


def test_a_file_that_is_read_right_needs_no_route():
    report, read = checked("none")
    assert (report.status, read.verdict, read.route) == (0, "pass", "")


def test_the_catalogue_and_the_neutral_format_are_not_read_by_default():
    bncheck.save(bncheck.load("asia"), "asia.json")
    assert checked("flips", "bif", "asia")[1] is None
    assert checked("flips", "bif", "asia.json")[1] is None


def test_a_misread_fails_and_says_what_it_does_to_the_cases():
    cases = pd.DataFrame({"Is cold": ["yes", "no", None]})
    report, read = checked("flips", cases=cases, targets="Tea")
    assert (report.status, read.verdict) == (1, "wrong")
    # P(Tea=yes) goes from 0.8 to 0.2, stays at 0.5, and goes from 0.575 to 0.425.
    assert "In 2 of your 3 cases a posterior is then off by more than 0.01, the worst by 0.6." in read.reason
    assert "The most probable state changes in 2." in read.reason


def test_the_table_to_sign_off_shows_each_case_as_the_file_was_read():
    cases = pd.DataFrame({"Is cold": ["yes", "no", None]})
    checked("flips", cases=cases, targets="Tea", out="run")
    table = pd.read_csv("run/cases.csv").query("state == 'yes'")
    assert table["row"].tolist() == [0, 2, 1]
    assert table["readers as read"].tolist() == pytest.approx([0.2, 0.425, 0.5])
    assert table["verdict"].tolist() == ["wrong", "wrong", "pass"]
    assert set(table["readers verdict"]) == {"pass"}
    assert "Cases by their worst verdict: 2 wrong 1 pass" in words(page_of("run"))


@pytest.mark.parametrize(
    ("fault", "tasks", "verdict"),
    [("none", None, "pass"), ("refuses", None, "pass"), ("refuses", ["read", "marginal"], "error")],
)
def test_no_case_is_signed_off_if_reading_failed_with_no_model(fault, tasks, verdict):
    checked(fault, cases=pd.DataFrame({"Is cold": ["yes", "no"]}), tasks=tasks, out="run")
    table = pd.read_csv("run/cases.csv")
    assert set(table["verdict"]) == {verdict}
    assert ("readers as read" in table) == (verdict == "error")


def test_without_cases_the_effect_is_measured_on_drawn_ones():
    assert (
        "drawn cases a posterior is then off by more than 0.01, the worst by 0.6"
        in checked("flips")[1].reason
    )


def test_a_refusal_fails_only_when_reading_was_asked_for():
    report, read = checked("refuses")
    assert (report.status, read.verdict) == (0, "unsupported")
    assert read.reason == "It refuses the XDSL file: ValueError: line 3 is not understood."
    assert checked("refuses", tasks="read")[1].verdict == "error"


def test_a_renaming_is_said():
    report, read = checked("renames")
    assert (report.status, read.verdict) == (0, "pass")
    assert "Tea is 'TEA'" in read.reason


@pytest.mark.parametrize("fault", ["flips", "refuses", "renames"])
def test_the_route_that_is_printed_works(cli, fault):
    ran = cli(f"check --backend {READERS} --option fault={fault}", "my kettle.xdsl")
    (line,) = [line for line in ran.out.splitlines() if "bncheck convert" in line]
    *_, source, output = shlex.split(line)
    assert cli("convert", source, output).status == 0
    assert bncheck.load(output).digest == bncheck.load(source).digest
    _, read = checked(fault, model=output)
    assert (read.verdict, read.reason, read.route) == ("pass", "", "")


def test_a_format_that_is_misread_too_is_not_offered():
    bncheck.save(bncheck.load("asia"), "asia.xdsl")
    assert (
        checked("flips", "xdsl+xmlbif", "asia.xdsl")[1].route
        == "bncheck convert asia.xdsl asia-converted.bif"
    )


@pytest.mark.parametrize("keywords", [{}, {"normalize": True}])
def test_where_no_file_works_the_route_builds_the_object(keywords):
    route = checked("flips", EVERY_FORMAT, **keywords)[1].route
    assert route.startswith("bncheck.to_native(")
    assert ("normalize=True" in route) == bool(keywords)
    assert eval(route) == bncheck.load("my kettle.xdsl")


def test_the_route_keeps_the_options_that_the_file_needs():
    Path("-weights.xdsl").write_text(Path("my kettle.xdsl").read_text().replace("0.25 0.75", "1 3"))
    route = checked("refuses", model="-weights.xdsl", normalize=True)[1].route
    assert route == "bncheck convert ./-weights.xdsl ./-weights-converted.xmlbif --normalize"


@pytest.mark.slow
def test_following_the_advice_makes_pyagrum_right_on_a_genie_file(cli):
    gum = pytest.importorskip("pyagrum")
    path = SHARED / "files" / "xdsl" / "genie_hepar2.xdsl"
    if not path.exists():
        pytest.skip("The public model files are absent.")
    network = bncheck.load(path)
    cases = bncheck.sample(network, 200, seed=1).astype(object).drop(columns="Cirrhosis")
    cases = cases.mask(np.random.default_rng(0).random(cases.shape) > 0.3)
    (read,) = bncheck.check(path, cases=cases, targets="Cirrhosis", backends="pyagrum").failures
    assert "It reverses the parents." in read.reason
    *_, source, output = shlex.split(read.route)
    cli("convert", source, output)
    engine = gum.LazyPropagation(gum.loadBN(output))
    for _, case in cases.iterrows():
        engine.setEvidence(case.dropna().to_dict())
        right = bncheck.query(network, "Cirrhosis", case.dropna())
        assert engine.posterior("Cirrhosis").toarray() == pytest.approx(right.to_numpy(), rel=1e-10)


def test_assert_correct_fails_on_a_misread_but_not_on_an_open_refusal():
    bncheck.assert_correct("my kettle.xdsl", backends=READERS, options={"fault": "refuses"})
    with pytest.raises(AssertionError, match=r"read on my kettle: wrong.*bncheck convert"):
        bncheck.assert_correct("my kettle.xdsl", backends=READERS, options={"fault": "flips"})


@pytest.mark.slow
def test_a_format_that_a_library_does_not_know_is_no_fault():
    bncheck.save(bncheck.load("asia"), "asia.dne")
    (read,) = bncheck.check("asia.dne", tasks="read", backends="pyagrum")
    assert (read.verdict, read.route) == ("unsupported", "bncheck convert asia.dne asia-converted.bifxml")


def test_choosing_an_engine_does_not_switch_the_reader_off():
    Path("flips.py").write_text(Path(READERS).read_text().replace('fault = "none"', 'fault = "flips"'))
    report = bncheck.check("my kettle.xdsl", backends="flips.py/exact")
    assert [(result.task, result.verdict) for result in report.failures] == [("read", "wrong")]


def test_the_route_does_not_replace_a_file_of_the_user_s():
    Path("my kettle-converted.xmlbif").write_text("edited")
    assert checked("flips")[1].route.endswith("'my kettle-converted-2.xmlbif'")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("rows", "verdict", "has_route"),
    [
        ("(90 10)(1 1)", "wrong", True),
        ("(90 10)(50 50)", "approximate", False),
        ("(1e-50 1)(1 0)", "approximate", True),
    ],
)
def test_a_reader_that_keeps_weights_or_rounds_to_zero(rows, verdict, has_route):
    nodes = "".join(f'node {name} {{ states = ("on" "off"); }}\n' for name in "AB")
    tables = f"potential (A) {{ data = (0.5 0.5); }}\npotential (B | A) {{ data = ({rows}); }}\n"
    Path("weights.net").write_text(f"net {{ }}\n{nodes}{tables}")
    (read,) = bncheck.check("weights.net", tasks="read", backends="pyagrum")
    assert (read.verdict, bool(read.route)) == (verdict, has_route)


def test_a_file_has_its_own_name_in_every_report():
    bncheck.save(bncheck.load("asia"), "mine.json")
    reports = [
        bncheck.check("mine.json", tasks="mle", backends="reference"),
        bncheck.verify("mine.json", data=bncheck.sample("asia", 10, seed=0)),
    ]
    assert [report.results[0].model for report in reports] == ["mine", "mine"]


@pytest.mark.slow
def test_a_misread_is_shrunk_whichever_engine_was_chosen_for_inference():
    bncheck.save(bncheck.load("chain"), "chain.xdsl")
    options = {"fault": "flips"}
    report = bncheck.check("chain.xdsl", backends=READERS, tasks="read", options=options)
    (result,) = bncheck.shrink(report, "shrunk", backends=f"{READERS}/exact")
    assert result.verdict == "wrong" and result.shrunk
