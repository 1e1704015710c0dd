"""How a command that runs for a while ends: its verdicts are printed, even after Ctrl-C or a full disk."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bncheck.results.report import Report


def run_and_show(
    run: Callable[[], "Report[Any]"], show: Callable[["Report[Any]"], None], as_json: bool
) -> "Report[Any]":
    from bncheck.cli import terminal
    from bncheck.results.recording import Interrupted, NotStored

    def print_report(report: "Report[Any]") -> None:
        if as_json:
            terminal.print_json(report.to_json())
        elif report.results or report.is_hunt or not report.unfinished:
            show(report)

    try:
        report = run()
    except (Interrupted, NotStored) as stopped:
        print_report(stopped.report)
        raise
    print_report(report)
    return report
