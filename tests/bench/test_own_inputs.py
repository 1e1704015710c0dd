"""A benchmark of the user's own file and cases."""

from pathlib import Path

import pandas as pd
import pytest

import bncheck
from bncheck.bench import suites
from bncheck.bench.notes import WHY_NOT_ALL, cases_judged
from bncheck.tasks.common.task import UserInputs
from support import READERS, TIMED

CASES = pd.DataFrame({"smoke": ["yes", "no", None], "xray": ["no", None, "yes"]})


@pytest.fixture(autouse=True)
def file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    bncheck.save(bncheck.load("asia"), "asia.xdsl")


def summary(report):
    return " ".join(report.details["recommendation"]["summary"])


@pytest.mark.slow
def test_a_library_that_misreads_the_file_is_recommended_only_with_its_route(cli):
    ran = cli(f"bench asia.xdsl --workload one-target --backend {READERS} --option fault=flips")
    assert "Use readers for one-target. Do not load asia into readers directly." in ran.words
    assert "    bncheck convert asia.xdsl asia-converted.xmlbif" in ran.out.splitlines()


@pytest.mark.slow
def test_a_library_that_reads_the_file_right_needs_no_route():
    report = bncheck.benchmark("asia.xdsl", workloads="one-target", backends=READERS)
    assert summary(report) == "Use readers for one-target."


@pytest.mark.slow
def test_a_library_with_no_way_in_is_not_recommended():
    source = Path(READERS).read_text().replace("def build(", "def unused(")
    Path("closed.py").write_text(source)
    options = {"fault": "flips", "formats": "xdsl+bif+xmlbif+net"}
    report = bncheck.benchmark("asia.xdsl", workloads="one-target", backends="closed.py", options=options)
    (advice,) = report.details["recommendation"]["workloads"]
    assert advice["choice"] == [] and "no other way in was found" in advice["lost"]["readers/exact"]


@pytest.mark.slow
def test_the_cases_are_timed_and_other_cases_are_not_mistaken_for_them():
    keywords = {"targets": ["lung", "tub"], "backends": READERS, "out": "run", "batch": 4}
    report = bncheck.benchmark("asia", cases=CASES, **keywords)
    own = {result.workload: result for result in report if result.backend == "readers"}
    assert {name: result.answered for name, result in own.items()} == {"one-target": 6, "batch-4": 24}
    assert {result.covered_variables for result in own.values()} == {2}
    assert bncheck.benchmark("asia", cases=CASES, **keywords).details["reused"] == 4
    assert bncheck.benchmark("asia", cases=CASES[:2], **keywords).details["reused"] == 0


def bench_cases(cases, **keywords):
    keywords = {"targets": "lung", "backends": READERS, "budget": 600, "out": "run", **keywords}
    return bncheck.benchmark("asia", cases=cases, **keywords)


def judged(workload, count):
    return f"Your cases that were judged in {workload}: {count} for readers/exact."


@pytest.mark.slow
def test_every_workload_reaches_the_last_case():
    report = bench_cases(pd.DataFrame({"smoke": ["yes"] * 31}), batch=4)
    assert [result.answered for result in report if result.backend == "readers"] == [31, 32]
    assert report.details["notes"] == [judged("one-target", "31 of 31"), judged("batch-4", "31 of 31")]


@pytest.mark.slow
def test_the_terminal_and_the_page_say_that_cases_were_left_out(cli):
    pd.DataFrame({"smoke": ["yes"] * 1003}).to_csv("many.csv", index=False)
    line = f"bench asia --cases many.csv --target lung --workload batch --budget 600 --backend {READERS}"
    said = judged("batch-100", "1,000 of 1,003")
    for _ in "measured", "reused":
        assert f"{said} {WHY_NOT_ALL}" in cli(line, "--out", "run").words
    assert said in bncheck.write_report("run").read_text("utf-8")


@pytest.mark.slow
def test_cases_that_are_impossible_or_beyond_the_budget_are_not_counted():
    cases = pd.DataFrame({"tub": ["yes", "no", "no", "no", "no"], "either": ["no"] * 5})
    assert bench_cases(cases, workloads="batch").details["notes"] == [
        judged("batch-100", "4 of 5"),
        WHY_NOT_ALL,
    ]
    hurried = bench_cases(cases, workloads="one-target", budget=1e-9)
    assert hurried.details["notes"] == [judged("one-target", "2 of 5"), WHY_NOT_ALL]


def test_a_case_is_judged_once_all_of_its_targets_are():
    inputs = UserInputs(cases=[{"smoke": "yes"}] * 2, targets=("lung", "tub"))
    schedule = suites.schedule(["asia"], {"workloads": ["one-target"]}, 2**30, inputs=lambda *_: inputs)
    (case,) = schedule.cases.values()
    assert [cases_judged(case.own_trials, answered) for answered in range(5)] == [0, 0, 1, 1, 2]


@pytest.mark.parametrize(
    ("sources", "keywords", "message"),
    [
        (["asia", "child"], {}, "exactly one model"),
        (["quick"], {}, "no suite"),
        (["asia"], {"workloads": "sample"}, "sample takes no cases"),
        (["asia"], {"targets": "smoke", "cases": CASES[:2]}, "nothing to ask"),
        (["asia"], {"targets": "smoke", "cases": None}, "Give --cases too"),
    ],
)
def test_cases_that_cannot_be_timed_are_refused(sources, keywords, message):
    with pytest.raises(bncheck.InputError, match=message):
        bncheck.benchmark(*sources, **{"cases": CASES, "backends": TIMED, **keywords})


@pytest.mark.slow
def test_each_file_is_read_first_even_if_another_holds_the_same_network():
    bncheck.save(bncheck.load("asia"), "asia.bif")
    keywords = {"workloads": "one-target", "backends": READERS, "options": {"fault": "flips"}}
    results = bncheck.benchmark("asia.bif", "asia.xdsl", **keywords).results
    readings = {result.model: result.verdict for result in results if result.task == "read"}
    assert readings == {"asia": "pass", "asia (2)": "wrong"} and results[0].task == "read"
