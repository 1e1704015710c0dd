"""Fills the report's templates from a run."""

from functools import partial
from pathlib import Path

import jinja2
from plotly.offline import get_plotlyjs

from bncheck.api.arguments import checked
from bncheck.api.reports import read_report
from bncheck.errors import InputError, listing
from bncheck.paths import PathLike, write_text
from bncheck.reporting import charts, diagram, wording
from bncheck.reporting.case_sheet import case_sheet
from bncheck.reporting.folders import FolderRemover
from bncheck.reporting.repeat import command_name, repeat
from bncheck.reporting.reproducers import reproducer
from bncheck.results import ownership, store, units
from bncheck.results.comparison import between_releases
from bncheck.results.details import environment
from bncheck.results.ranking import FEW_CALLS_NOISE, LEAST_NOISE, is_batch
from bncheck.results.report import Report
from bncheck.results.result import BenchResult, FigureResult, Json, Result, grouped

MODELS_IN_TITLE = 4
MOST_FAILURES = 100
TITLES = {
    "check": "Check of",
    "edges": "Edge cases in",
    "query": "Query of",
    "verify": "Verification of",
    "bench": "Benchmark of",
    "hunt": "Hunt in",
}


@checked
def write_report(run: Report[Result] | PathLike, path: PathLike | None = None) -> Path:
    """Write a run, or the one stored in a folder, as a page that needs no network.

    The default path is report.html in the run's folder. A path that names a `.json` file, JUnit's `.xml` or
    a table gets the results instead.
    """
    folder = _folder_of(run)
    target = Path(path or (folder or Path()) / store.PAGE_FILE)
    if target.suffix.lower() not in (".html", ".htm", *store.DATA_SUFFIXES):
        suffixes = listing((".html", *store.DATA_SUFFIXES))
        raise InputError(f"Cannot write {target}: a report's name ends in one of {suffixes}.")
    if isinstance(run, Report):
        _write(run, folder, target)
        return target
    try:
        _write(read_report(run), folder, target)
    except InputError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError, SyntaxError, jinja2.UndefinedError) as error:
        raise InputError(f"The run in {run} is damaged: {error!r}.") from error  # Only rows are validated.
    return target


def _folder_of(run: Report[Result] | PathLike) -> Path | None:
    if isinstance(run, Report):
        return None
    return Path(run) if Path(run).is_dir() else Path(run).parent


def _write(report: Report[Result], folder: Path | None, target: Path) -> None:
    says_something = report.unfinished or report.details.get("command") in ("hunt", "query")
    if not report.results and not says_something:
        raise InputError("The run has no results yet.")
    if target.suffix.lower() in store.DATA_SUFFIXES:
        report.save(target)
    else:
        page = render(report, folder).encode(errors="backslashreplace").decode()
        ownership.export(target, partial(write_text, text=page))


def render(original: Report[Result], folder: Path | None) -> str:
    """`folder` is where the run is stored. Whatever is read from there loses its folder paths too."""
    remover = FolderRemover(original)
    report = remover.report(original)
    command, details = command_name(report), report.details
    rows = [_as_bench_row(result) for result in report if not isinstance(result, FigureResult)]
    failures = diagram.gravest_first(original.failures)[:MOST_FAILURES]
    templates = _templates()
    templates.filters["without_folders"] = remover.value
    by_model = grouped(report, _model)
    return templates.get_template("page.html").render(
        command=command,
        report=report,
        details=details,
        heading=TITLES[command],
        subject=_subject(report, command),
        outcome=wording.outcome(report),
        repeat=repeat(report),
        failures=[(remover.result(result), reproducer(result, folder)) for result in failures],
        figures=diagram.gravest_first([r for r in report if isinstance(r, FigureResult)]),
        sheet=case_sheet(original, folder),
        releases={name: own[0].release for name, own in grouped(report, lambda r: r.backend).items()},
        matrix={model: grouped(own, lambda r: r.workload) for model, own in grouped(rows, _model).items()},
        changes=[] if command in ("hunt", "verify") else between_releases(rows),
        diagrams={name: diagram.draw(net, by_model.get(name, ())) for name, net in report.networks.items()},
        machines=details.get("machines") or {"": details.get("environment") or environment()},
        **_benchmark(rows, report) if command == "bench" else {},
    )


def _model(result: Result) -> str:
    return result.model


def _subject(report: Report[Result], command: str) -> str:
    if command == "hunt":
        return listing(report.details.get("rounds", ()), MODELS_IN_TITLE)
    if command == "edges":
        return listing(grouped(report, lambda r: r.backend), MODELS_IN_TITLE)
    return listing(report.details.get("models") or grouped(report, _model), MODELS_IN_TITLE)


def _benchmark(rows: list[BenchResult], report: Report[Result]) -> Json:
    """What only a benchmark's page has."""
    advice = report.details.get("recommendation", {})
    decisions = [decision for each in advice.get("workloads", ()) for decision in each["contests"]]
    sections = charts.sections(rows, report.details)
    return {
        "advice": advice,
        "by_questions": [each for each in decisions if each.get("by_questions")],
        "winners": {
            (each["model"], each["workload"], name) for each in decisions for name in each["winners"]
        },
        "imports": {r.backend: r.import_seconds for r in reversed(rows) if r.import_seconds is not None},
        "least_noise": LEAST_NOISE - 1,
        "start_up_noise": FEW_CALLS_NOISE,
        "sections": sections,
        "plotly": get_plotlyjs() if sections else "",
    }


def _templates() -> jinja2.Environment:
    loader = jinja2.FileSystemLoader(Path(__file__).parent / "templates")
    templates = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    templates.filters |= {
        "seconds": units.seconds_text,
        "error": units.error_text,
        "memory": units.memory_text,
        "spread": units.spread_text,
        "factor": units.factor_text,
        "share_failed": wording.share_failed,
        "coverage": wording.coverage,
        "worst_error": wording.worst_error,
        "pairs": wording.pairs,
        "figure": wording.figure,
    }
    templates.tests["batch"] = is_batch
    return templates


def _as_bench_row(result: Result) -> BenchResult:
    """The page shows any other command's task as a workload of that name, with no warm calls."""
    if isinstance(result, BenchResult):
        return result
    unused = {"size": 0, "machine": "", "budget": 0, "timeout": 0, "memory_limit": 0}
    return result.extended(BenchResult, workload=result.task, kind=result.task, **unused)
