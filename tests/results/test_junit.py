"""JUnit XML, as junitparser reads it, agrees with the report's exit status."""

from dataclasses import replace

import pytest
from junitparser import JUnitXml
from junitparser.cli import verify

import bncheck
from bncheck.results.comparison import against_baseline
from bncheck.results.report import Report
from bncheck.results.result import Result
from bncheck.tasks.common.judgement import FAILURES, VERDICTS
from support import RELEASED

HUNT = {"command": "hunt", "rounds": {"b": 3}}


def result(verdict, task="marginal", **more):
    return Result(**{"model": "m", "backend": "b", "engine": "e", "task": task, "verdict": verdict, **more})


@pytest.fixture
def cases(tmp_path):
    """Saves a report and gives its test cases, having checked the totals and the consumer's own verdict."""

    def read(report):
        path = str(tmp_path / "junit.xml")
        report.save(path)
        document = JUnitXml.fromfile(path)
        totals = document.tests, document.failures, document.errors, document.skipped
        document.update_statistics()
        assert totals == (document.tests, document.failures, document.errors, document.skipped)
        assert (verify([path]) == 0) == report.ok
        return [case for suite in document for case in suite]

    return read


def outcomes(cases):
    return [type(case.result[0]).__name__ if case.result else "passed" for case in cases]


@pytest.mark.parametrize("verdict", VERDICTS)
def test_each_result_is_a_test_case(cases, verdict):
    found = cases(Report([result("pass", "mle"), result(verdict, seconds=1.5)]))
    expected = dict.fromkeys(FAILURES, "Failure") | dict.fromkeys(("pass", "approximate"), "passed")
    assert outcomes(found) == ["passed", expected.get(verdict, "Skipped")]
    assert (found[1].classname, found[1].name, found[1].time) == ("m", "b/e marginal", 1.5)


@pytest.mark.parametrize(
    ("report", "expected"),
    [
        (Report([]), ["Error"]),
        (Report([result("unsupported")]), ["Skipped", "Error"]),
        (Report([result("pass")], {"unfinished": 1}), ["passed", "Error"]),
        (Report([result("wrong")], {"unfinished": 1}), ["Failure", "Error"]),
        (Report([], HUNT), ["passed"]),
        (Report([], HUNT | {"answers": {"b": 0}}), ["Error"]),
        (Report([], HUNT | {"unconfirmed": ["Off."], "unconfirmed_faults": 1}), ["Failure"]),
    ],
)
def test_what_decides_the_status_and_is_no_result(cases, report, expected):
    assert outcomes(cases(report)) == expected


@pytest.mark.parametrize(
    ("before", "now", "expected"),
    [
        ([result("wrong")], [result("wrong")], ["Skipped"]),
        ([result("wrong")], [result("pass")], ["passed"]),
        ([result("pass")], [result("wrong")], ["Failure"]),
        ([result("pass")], [result("unsupported")], ["Failure"]),
        ([result("pass"), result("pass", "mle")], [result("pass")], ["passed", "Failure"]),
    ],
)
def test_against_a_baseline_only_what_got_worse_fails(cases, before, now, expected):
    report = Report(now)
    report.details["baseline"] = against_baseline(report, Report(before))
    assert outcomes(cases(report)) == expected


def test_the_users_text_stays_text(cases):
    text = 'é<b>&"]]>\x00\x1b\n\ud800\uffff'
    shown = 'é<b>&"]]>\\x00\\x1b\\n\\ud800\\uffff'
    (case,) = cases(Report([replace(result("wrong"), model=text, backend=text, reason=text)]))
    assert (case.classname, case.name) == (shown, f"{shown}/e marginal")
    assert case.result[0].message.endswith(shown) and case.result[0].text.endswith(shown)


def test_no_two_test_cases_share_a_name(cases):
    assert len({case.name for case in cases(Report([result("wrong"), result("pass")]))}) == 2


@pytest.mark.parametrize("run", ["baseline-run", "check-run", "hunt-run", "bench-run/results.json"])
def test_a_released_run(cases, run):
    report = bncheck.read_report(RELEASED / "0.1.0" / run)
    assert len(cases(report)) == len(report.results)


@pytest.mark.parametrize("report", [Report([result("wrong")]), Report([], {"unfinished": 3})])
def test_the_command(cli, report):
    report.save("run")
    assert (cli("report run -o junit.xml").status, verify(["junit.xml"])) == (0, 1)
