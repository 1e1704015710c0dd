"""`check --shrink`: a small reproducer for each failure on the user's own model."""

from dataclasses import replace
from pathlib import Path

from bncheck.api.arguments import checked
from bncheck.harness.runner import Runner
from bncheck.harness.settings import Names, Options, Progress, Settings
from bncheck.hunting.examples import Example, Failure
from bncheck.hunting.reproducer import write_reproducer
from bncheck.hunting.shrinking import minimize
from bncheck.paths import PathLike
from bncheck.results.report import Report
from bncheck.results.result import Result, Shrunk, ShrunkResult, worst_finding

SECONDS = 120
"""The most time for shrinking one failure."""


@checked
def shrink(
    report: Report[Result],
    out: PathLike,
    *,
    backends: Names | None = None,
    all_engines: bool = False,
    options: Options | None = None,
    seed: int = 0,
    tolerance: float | None = None,
    rows: int | None = None,
    timeout: float | None = None,
    memory: str | float | None = None,
    progress: Progress | None = None,
) -> Report[Result]:
    """Write a folder in `out` for each wrong answer and error. Give the keywords that `check` was given.

    Each such result gains `shrunk`: the folder, size and sentence, or None if the reproducer did not fail.
    """
    settings = Settings(
        backends=backends,
        all_engines=all_engines,
        options=options,
        seed=seed,
        tolerance=tolerance,
        rows=rows,
        timeout=timeout,
        memory=memory,
    )
    results = list(report.results)
    wanted = [
        i
        for i, result in enumerate(results)
        if result.verdict in ("wrong", "error") and result.findings and result.failed_questions
    ]
    for backend in settings.select():
        with Runner.with_settings(backend, settings) as runner:
            for done, i in enumerate(wanted):
                result = results[i]
                if result.backend != backend.label:
                    continue
                if progress:
                    progress(done, len(wanted), f"shrinking {result.backend} {result.task}")
                results[i] = result.extended(ShrunkResult, shrunk=_shrunk(result, runner, Path(out)))
    return replace(report, results=results)


def _shrunk(result: Result, runner: Runner, out: Path) -> Shrunk | None:
    engine = runner.backend.manifest.engines[result.engine]
    worst = worst_finding(result.findings)
    findings = [finding for finding in result.findings if finding.trial.network == worst.trial.network]
    asked = tuple(finding.trial.question for finding in findings)
    statuses = tuple(finding.outcome.status for finding in findings)
    example = Example(engine.with_options(result.options), worst.trial.network, asked)
    failure = Failure(example, worst, asked, position=asked.index(worst.trial.question), statuses=statuses)
    written = write_reproducer(
        minimize(runner, failure, SECONDS), runner, out, f"Shrunk from {result.model}."
    )
    if written is None:
        return None
    return Shrunk(folder=written.folder, variables=written.variables, reason=written.result.reason)
