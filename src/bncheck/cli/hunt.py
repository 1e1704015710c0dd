"""The command `hunt`."""

import sys
from typing import TYPE_CHECKING, Any

import click

from bncheck.cli import options
from bncheck.cli.ending import run_and_show

if TYPE_CHECKING:
    from bncheck.results.report import Report
    from bncheck.results.result import HuntResult


@click.command()
@click.option("--budget", type=float, default=60, metavar="SECONDS", help="How long to search. Default: 60.")
@click.option(
    "--out",
    default="hunt",
    metavar="DIR",
    callback=options.not_empty,
    help="Gets a folder for each cause. Default: hunt.",
)
@click.option(
    "--replay", type=click.IntRange(0), metavar="SEED", help="Run only the round with a finding's seed."
)
@options.together(options.tasks, options.backends, options.tolerance, options.rows, options.as_json)
def hunt(as_json: bool, **settings: Any) -> None:
    """Search for wrong answers and write small reproducers.

    It searches every engine and task unless you name some, and allows 2.5 seconds for a question unless
    you give --timeout. The exit status is 1 if it sees a fault, even one that it cannot reproduce, and 2
    if no question was answered.
    """
    from bncheck.cli import terminal
    from bncheck.hunting import search

    def run() -> "Report[HuntResult]":
        with terminal.progress() as progress:
            return search.hunt(progress=progress, **settings)

    sys.exit(run_and_show(run, _print_faults, as_json).status)


def _print_faults(report: "Report[HuntResult]") -> None:
    from bncheck.cli.terminal import say, text, verdict
    from bncheck.results.store import REPRODUCER_SCRIPT

    for result in report:
        heading = f"{result.backend} {result.version} {result.engine} {result.task}: "
        say(text(heading, "bold"), verdict(result.verdict))
        say(result.reason, indent=2)
        label = "Not a known fault."
        if result.known:
            label = f"Known {result.known['kind']}: {result.known['about']}"
        say(label, indent=2, style="dim")
        say(f"{result.folder}/{REPRODUCER_SCRIPT} (variables: {result.variables})", indent=2)
        say()
    for sentence in report.details["unconfirmed"]:
        say(f"Seen, with no reproducer: {sentence}", style="dim")
    say(report.conclusion, style="bold")
    if report.details["unconfirmed_faults"]:
        say(f"Seen but not reproduced: {report.details['unconfirmed_faults']}.", style="bold")
