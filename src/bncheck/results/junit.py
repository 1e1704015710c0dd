"""A report as JUnit XML, for CI systems. It has a failure or an error exactly when the exit status is not 0."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Literal
from xml.etree import ElementTree

from bncheck.errors import printable
from bncheck.results.result import BenchResult, FigureResult, Result
from bncheck.results.rows import read_row

if TYPE_CHECKING:
    from bncheck.results.report import Report

JUnitOutcome = Literal["passed", "failure", "error", "skipped"]
"""The last three are the names of JUnit's elements."""
COUNTS = {"failures": "failure", "errors": "error", "skipped": "skipped"}
RUN = "bncheck"
"""The suite of the test cases that are about the whole run."""


@dataclass(frozen=True, kw_only=True)
class JUnitCase:
    suite: str
    name: str
    outcome: JUnitOutcome
    message: str
    verdict: str = ""
    seconds: float | None = None


def to_xml(report: "Report[Result]") -> str:
    cases = [*_results(report), *_whole_run(report)]
    suites: dict[str, list[JUnitCase]] = {}
    for case in _named_apart(cases):
        suites.setdefault(case.suite, []).append(case)
    root = ElementTree.Element("testsuites", _totals(RUN, cases))
    for name, own in suites.items():
        ElementTree.SubElement(root, "testsuite", _totals(name, own)).extend(map(_element, own))
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{ElementTree.tostring(root, encoding="unicode")}\n'


def _results(report: "Report[Result]") -> Iterator[JUnitCase]:
    """A test case for each result. Against a baseline, only what got worse fails."""
    if "baseline" not in report.details:
        yield from map(_case, report)
        return
    worse = {}
    for row in report.details["baseline"]["new"]:
        case = _case(read_row(row, "the baseline"))
        # Release 0.1.0 stored no sentence.
        worse[case.suite, case.name] = replace(
            case, outcome="failure", message=row.get("sentence", case.message)
        )
    for case in map(_case, report):
        if (case.suite, case.name) in worse:
            yield worse.pop((case.suite, case.name))
        elif case.outcome == "failure":
            yield replace(case, outcome="skipped", message=f"No worse than the baseline. {case.message}")
        else:
            yield case
    yield from worse.values()  # The baseline checked these, and this run did not.


def _case(result: Result) -> JUnitCase:
    outcome: JUnitOutcome = "skipped"
    if result.failed:
        outcome = "failure"
    elif result.accepted:
        outcome = "passed"
    return JUnitCase(
        suite=result.model,
        name=_name(result),
        outcome=outcome,
        message=result.sentence,
        verdict=result.verdict,
        seconds=result.seconds,
    )


def _name(result: Result) -> str:
    """It leaves out the version, so that a CI system follows one test across upgrades."""
    if isinstance(result, FigureResult):
        return f"{result.spec} row {result.row} {result.target}={result.state}"
    return f"{result.spec} {result.workload if isinstance(result, BenchResult) else result.task}"


def _whole_run(report: "Report[Result]") -> Iterator[JUnitCase]:
    """What decides the exit status and is no result."""
    case = partial(JUnitCase, suite=RUN)
    if report.details.get("unconfirmed_faults"):
        seen = " ".join(report.details["unconfirmed"])
        yield case(name="faults with no reproducer", outcome="failure", message=seen)
    if report.unfinished:
        yield case(name="the run finished", outcome="error", message="The run is unfinished.")
    elif report.status == 2 and report.unconfirmed:
        message = f"{report.unconfirmed.capitalize()} could not be confirmed."
        yield case(name="every part was confirmed", outcome="error", message=message)
    elif report.status == 2:
        yield case(name="something was checked", outcome="error", message="Nothing was checked.")
    elif report.ok and not report.results:  # CI systems take a file with no test case for a mistake.
        yield case(name="something was checked", outcome="passed", message="Nothing failed.")


def _named_apart(cases: list[JUnitCase]) -> Iterator[JUnitCase]:
    """CI systems merge test cases of one name, which could hide a failure."""
    seen: Counter[tuple[str, str]] = Counter()
    for case in cases:
        seen[case.suite, case.name] += 1
        number = seen[case.suite, case.name]
        yield case if number == 1 else replace(case, name=f"{case.name} ({number})")


def _totals(name: str, cases: list[JUnitCase]) -> dict[str, str]:
    outcomes = Counter[str](case.outcome for case in cases)
    counts = {attribute: str(outcomes[outcome]) for attribute, outcome in COUNTS.items()}
    seconds = sum(case.seconds or 0 for case in cases)
    return {"name": printable(name), "tests": str(len(cases)), **counts, "time": f"{seconds:.3f}"}


def _element(case: JUnitCase) -> ElementTree.Element:
    """XML cannot hold control characters even as references, so they are written as escapes."""
    names = {"classname": printable(case.suite), "name": printable(case.name)}
    element = ElementTree.Element("testcase", names, time=f"{case.seconds or 0:.3f}")
    message = printable(case.message)
    if case.outcome == "passed":
        ElementTree.SubElement(element, "system-out").text = message
    elif case.outcome == "skipped":
        ElementTree.SubElement(element, "skipped", message=message)
    else:
        kind = case.verdict or case.outcome
        ElementTree.SubElement(element, case.outcome, message=message, type=kind).text = message
    return element
