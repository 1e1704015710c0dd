"""The commands `check` and `edges`."""

import contextlib
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import bncheck
from bncheck.cli import options
from bncheck.cli.ending import run_and_show

if TYPE_CHECKING:
    from bncheck.results.report import Report
    from bncheck.results.result import Result

SHRINK_KEYWORDS = ("backends", "all_engines", "options", "tolerance", "timeout", "memory", "progress")

_baseline = click.option(
    "--baseline", metavar="RUN", help="Fail only on what is worse than in this stored run."
)


@click.command()
@click.argument("models", nargs=-1, required=True, metavar="MODEL...")
@options.together(options.tasks, options.backends, options.tolerance, options.rows)
@click.option("--cases", metavar="FILE", help="Your own cases: a column for each variable.")
@options.targets
@click.option("--data", metavar="FILE", help="Your own data, for the tasks that learn.")
@click.option(
    "--shrink", is_flag=True, help="Write a small reproducer for each failure, in --out or ./shrunk."
)
@options.together(options.out, _baseline, options.reading, options.as_json)
def check(models: tuple[str, ...], shrink: bool, out: str | None, as_json: bool, **keywords: Any) -> None:
    """Judge each library's answers on a model.

    The default tasks are marginal, sample and mle, and read for your own file in any format but JSON.
    """
    from bncheck.cli import terminal, verdicts

    def run() -> "Report[Result]":
        with terminal.progress() as progress:
            if shrink:
                return _check_and_shrink(models, out, {**keywords, "progress": progress})
            return bncheck.check(*models, out=out, progress=progress, **keywords)

    sys.exit(run_and_show(run, verdicts.show, as_json).status)


def _check_and_shrink(models: tuple[str, ...], out: str | None, keywords: dict[str, Any]) -> "Report[Result]":
    from bncheck.results import run_folder
    from bncheck.results.recording import carrying

    # No other run may take the folder between the check and the storing of its reproducers.
    held = run_folder.held(Path(out), "check") if out else contextlib.nullcontext()
    for_shrinking = {name: keywords[name] for name in SHRINK_KEYWORDS}
    with held:
        report = bncheck.check(*models, out=out, **keywords)
        with carrying(report):
            report = bncheck.shrink(report, out or "shrunk", **for_shrinking)
        if out:
            with carrying(report):
                report.save(out)
    return report


@click.command()
@options.together(options.backends, options.tolerance, options.rows, options.out, _baseline, options.as_json)
def edges(as_json: bool, **keywords: Any) -> None:
    """Show how each library behaves in edge cases.

    Impossible evidence, underflow, one-state and isolated variables, a target that is also evidence,
    unseen parent rows, and states named like integers.
    """
    from bncheck.cli import terminal, verdicts

    def run() -> "Report[Result]":
        with terminal.progress() as progress:
            return bncheck.edge_cases(progress=progress, **keywords)

    sys.exit(run_and_show(run, verdicts.show_matrix, as_json).status)
