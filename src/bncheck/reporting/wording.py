"""The sentences and figures that the page has in more than one place, or that need some working out."""

from typing import Literal, NamedTuple

from bncheck.results.report import Report
from bncheck.results.result import Json, Result
from bncheck.results.units import error_text, seconds_text

SIGNIFICANT_DIGITS = 6
NO_BREAK = "\N{NO-BREAK SPACE}"
NO_ANSWER = ("error", "timeout", "memory")


class Headline(NamedTuple):
    tone: Literal["success", "failure", "warning"]
    sentence: str


def outcome(report: Report[Result]) -> Headline:
    sentence = report.conclusion
    if report.status == 1:
        return Headline("failure", sentence)
    # Failures that a baseline excuses leave the status at 0.
    return Headline("success" if report.ok and not report.failures else "warning", sentence)


def share_failed(result: Result) -> str:
    """Such as `13 of 18 questions failed`. The questions that were refused count only if refusing was the fault."""
    failed = len(result.failed_questions) or sum(result.failures.values())
    total = max(result.questions if result.failed_questions else result.asked or result.questions, failed)
    return f"{failed:,} of {total:,} questions failed" if failed and total > 1 else ""


def coverage(result: Result) -> str:
    if not result.asked:
        return ""
    questions = f"{result.answered:,}/{result.asked:,}{NO_BREAK}answered"
    return f"{questions}, {result.covered_variables:,}/{result.total_variables:,}{NO_BREAK}variables"


def worst_error(result: Result) -> str:
    """A crash has none: the error of the answers before it would make it look accurate."""
    if result.error is None or result.verdict in NO_ANSWER:
        return ""
    return f"error {error_text(result.error)}"


def measured(result: Result) -> str:
    """A result's verdict, time and error, as its cell has them."""
    return " ".join(filter(None, (result.verdict, seconds_text(result.seconds), worst_error(result))))


def pairs(values: Json) -> str:
    return ", ".join(f"{name}={value}" for name, value in values.items())


def figure(value: float | None) -> str:
    return "" if value is None else f"{value:.{SIGNIFICANT_DIGITS}g}"
