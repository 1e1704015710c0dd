"""What each kind of page says."""

import json
import re
import shlex
import shutil
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

import bncheck
from bncheck.reporting import diagram
from bncheck.results.ranking import recommend
from bncheck.results.report import Report
from bncheck.results.result import Result
from bncheck.results.units import factor_text
from support import RELEASED, TIMED
from support.pages import page_of, repeat_command, words

MAIL_SIZE = 500_000
PASSED = Result(model="asia", backend="lib", engine="e", task="marginal", verdict="pass", questions=18)


def check_of(*results, **details):
    return Report(list(results), {"command": "check", "inputs": [], **details})


def test_a_check_leads_with_its_failures():
    wrong = replace(
        PASSED,
        verdict="wrong",
        failures={"wrong: mismatch": 13},
        worst={"asked": "P(lung=yes)", "expected": 0.055, "got": 0.5, "question": {}},
        known={"id": "x", "kind": "bug", "about": "It drops evidence."},
    )
    crashed = replace(PASSED, task="mpe", verdict="error", error=0.0, seconds=0.001)
    page = page_of(check_of(crashed, replace(PASSED, task="joint"), wrong))
    assert re.findall("<h2>(.*?)</h2>", page)[0] == "Failures"
    failures = words(page).partition("Verdicts")[0]
    assert re.search(
        r"marginal on asia: 13 of 18 questions failed Worst case P\(lung=yes\) Right 0.055 Given 0.5 "
        r"Known bug It drops evidence\. error lib \(e\), mpe on asia Cause Not a known fault",
        failures,
    )
    assert "error 0" not in words(page)
    assert 'class="chart' not in page and len(page) < MAIL_SIZE


def test_coverage_and_routes_are_shown():
    counts = {"asked": 20, "answered": 18, "covered_variables": 5, "total_variables": 8}
    page = words(page_of(check_of(replace(PASSED, route="bncheck convert m.net m.bif", **counts))))
    assert "18/20 answered, 5/8 variables" in page
    assert "Checked way in bncheck convert m.net m.bif" in page


@pytest.mark.parametrize("report", [check_of(PASSED), Report([], {"command": "hunt", "rounds": {"lib": 3}})])
def test_only_a_finished_run_looks_like_a_success(report):
    assert "lead success" in page_of(report)
    report.details["unfinished"] = 1
    page = page_of(report)
    assert "This run is unfinished" in page and "lead success" not in page


@pytest.mark.parametrize(
    ("details", "sentence", "tone"),
    [
        ({"answers": {"lib": 9}}, "No fault was found in 3 rounds.", "success"),
        ({"answers": {"lib": 0}}, "No question was answered", "warning"),
        ({"unconfirmed_faults": 1}, "A fault was seen in 3 rounds, but", "failure"),
    ],
)
def test_a_hunt_with_no_results_has_a_page(details, sentence, tone):
    report = Report([], {"command": "hunt", "rounds": {"lib": 3}, **details})
    assert f'class="lead {tone}" id="outcome">{sentence}' in page_of(report)
    assert report.conclusion.startswith(sentence)


@pytest.mark.parametrize(
    ("evidence", "sentence", "tone"),
    [
        ("tub=yes", "The reference answered, and no library was asked.", "success"),
        ("tub=yes --given either=no", "Nothing could be checked.", "warning"),
    ],
)
def test_a_query_of_the_reference_alone_has_a_headline_that_fits(cli, evidence, sentence, tone):
    ran = cli(f"query asia lung --given {evidence} --backend reference --json")
    Path("query.json").write_text(json.dumps(ran.json))
    assert f'class="lead {tone}" id="outcome">{sentence}</p>' in page_of("query.json")


def test_a_hunt_that_was_moved_has_its_reproducers():
    shutil.copytree(RELEASED / "0.1.0/hunt-run", "moved")
    page = words(page_of("moved"))
    for result in bncheck.read_report("moved"):
        assert result.replay in page
        assert " ".join(Path("moved", result.model, "repro.py").read_text().split()) in page


@pytest.mark.slow
def test_the_users_cases_are_listed_by_their_ids_with_a_place_to_sign():
    Path("cases.csv").write_text("patient,Report\n007,true\n=<b>,false\nNA,true\n")
    report = bncheck.check(
        "fire-alarm", cases="cases.csv", targets="Fire", backends=f"{TIMED}/wrong", out="run"
    )
    for page in (words(page_of("run")), words(page_of(report))):
        assert re.search(
            r"007 row 2 Report=true Fire=\w+ 0.(230505|769495) wrong 0.(2332|7668) error 0.0027", page
        )
        assert page.index("=<b> row 3") < page.index("NA row 4")
        assert "For the 3 cases" in page and "Name Date Signature" in page
    with open("run/cases.csv", "a") as file:
        file.write("edited\n")
    page = words(page_of("run"))
    assert "The cases are not listed" in page and "Signature" not in page


@pytest.mark.slow
def test_many_cases_leave_the_page_small():
    cases = pd.DataFrame({"id": range(2000), "Report": "true"})
    page = page_of(bncheck.check("fire-alarm", cases=cases, targets="Fire", backends="reference"))
    assert len(page.encode()) < MAIL_SIZE
    assert re.search(r"the worst \d{3} of 2000 cases", page)


@pytest.mark.slow
def test_the_command_on_the_page_repeats_the_run(cli):
    line = "check asia --task marginal --backend pyagrum/lbp --option iterations=1 --seed 5 --tolerance 1e-6"
    first = cli(line, "--memory", "2GB", "--timeout", 50, "--out", "run", "--json").json
    page = page_of("run")
    assert "Run with the options iterations=1" in words(page) and "Option set iterations=1" in words(page)
    program, command, *arguments = shlex.split(repeat_command(page))
    again = cli(command, *arguments, "--json").json
    assert (program, again["settings"]) == ("bncheck", first["settings"])
    for key in ("engine", "task", "options", "reason", "question_set"):
        assert [row[key] for row in again["results"]] == [row[key] for row in first["results"]]


def test_recorded_arguments_are_quoted_and_lose_their_folders():
    arguments = {
        "models": ["/home/jo/my model.bif"],
        "cases": "clients/cases.csv",
        "targets": ["a; rm b"],
        "backends": ["tools/mine.py/fast"],
        "options": {"iterations": 1},
        "normalize": True,
        "all_engines": False,
        "parent_order": "agrum",
    }
    page = page_of(check_of(PASSED, arguments=arguments, date="2026-03-04"))
    assert repeat_command(page) == (
        "bncheck check 'my model.bif' --cases cases.csv --target 'a; rm b' --backend mine.py/fast "
        "--option iterations=1 --normalize --parent-order agrum"
    )
    assert "Date 2026-03-04" in words(page) and "did not record" not in page


def test_a_querys_command_names_its_model_and_how_it_was_read(cli):
    command = "query asia lung --given smoke=yes --backend reference --seed 0 --normalize"
    Path("query.json").write_text(json.dumps(cli(f"{command} --json").json))
    assert repeat_command(page_of("query.json")) == f"bncheck {command}"


@pytest.mark.parametrize(
    ("run", "command"),
    [
        ("check-run", "check fire-alarm --cases cases.csv --task marginal --backend pyagrum"),
        ("hunt-run", "hunt --budget 8.0 --backend pyagrum --timeout 2.5"),
    ],
)
def test_an_old_runs_command_is_worked_out(run, command):
    shutil.copytree(RELEASED / "0.1.0" / run, run)
    page = page_of(run)
    assert repeat_command(page) == f"bncheck {command}"
    assert "did not record its arguments" in page


@pytest.mark.slow
def test_a_benchmark_gives_each_models_margin_and_calls_a_mean_a_mean():
    engines = [f"{TIMED}/plain", f"{TIMED}/batched"]
    report = bncheck.benchmark("asia", "burglary", backends=engines, workloads="one-target", budget=1e-6)
    for case, ratio in zip(
        report.details["recommendation"]["workloads"][0]["contests"], (3.0, 40.0), strict=True
    ):
        case |= {"winners": ["timed/batched"], "slowdown": {"timed/batched": 1.0, "timed/plain": ratio}}
    report.details["recommendation"]["workloads"][0]["lost"] = {"timed/plain": "11x slower."}
    page = words(page_of(report))
    for model, ratio in (("asia", 3), ("burglary", 40)):
        assert re.search(
            rf"{model}, one-target timed/batched \S+ \w+ {factor_text(ratio)} over timed/plain", page
        )
    assert "geometric mean" in page


@pytest.mark.parametrize(
    ("task", "asked", "question", "marked", "given"),
    [
        (
            "marginal",
            "P(lung=yes | xray=no)",
            {"targets": ["tub", "lung"], "given": {"xray": "no"}},
            "lung",
            "xray",
        ),
        ("bayes", "P(either=yes | lung=no, tub=no)", {}, "either", "lung tub"),
        ("joint", "P(asia=no and 4 more)", {"targets": ["asia", "tub", "lung", "xray", "dysp"]}, None, ""),
        (
            "independence",
            "tub and lung",
            {"targets": ["tub", "lung"], "given": {"either": "no"}},
            None,
            "either",
        ),
    ],
)
def test_every_variable_of_a_finding_is_marked(task, asked, question, marked, given):
    worst = {"asked": asked, "expected": 0, "got": 1, "question": question}
    drawn = diagram.draw(bncheck.load("asia"), [replace(PASSED, task=task, verdict="wrong", worst=worst)])
    assert {n.name for n in drawn.nodes if n.mark == "wrong"} == set(
        [marked] if marked else question["targets"]
    )
    assert {n.name for n in drawn.nodes if n.mark == "given"} == set(given.split())


@pytest.mark.parametrize("command", ["check", "verify", "hunt", "bench"])
def test_a_run_that_stopped_before_its_first_result_says_so(command):
    details = {"command": command, "unfinished": 3, "recommendation": recommend([], None)}
    assert "This run is unfinished" in page_of(Report([], details))
