"""Runs a benchmark, or the rest of one."""

import contextlib
import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from bncheck.api.arguments import checked
from bncheck.api.invocation import invocation
from bncheck.api.models import Model, load
from bncheck.api.posing import Targets
from bncheck.api.user_inputs import checksums, file_reader, read_tables
from bncheck.backends.registry import REFERENCE
from bncheck.backends.selection import select
from bncheck.bench import suites, user_inputs
from bncheck.bench.cases import BenchCase
from bncheck.bench.executors import Assignment, DaskExecutor, Executor, LocalExecutor
from bncheck.bench.giving_up import Overruns
from bncheck.bench.jobs import Host, still_holds
from bncheck.bench.notes import Notes
from bncheck.errors import InputError
from bncheck.harness.settings import Names, Options, Progress, Settings
from bncheck.model.network import Network
from bncheck.paths import PathLike
from bncheck.results import database, run_folder, store
from bncheck.results.database import Database
from bncheck.results.details import Curve, Details
from bncheck.results.recording import NotStored, recording
from bncheck.results.report import Report
from bncheck.results.result import BenchResult
from bncheck.tasks.common.task import UserInputs

if TYPE_CHECKING:
    from bncheck.tabular.sheets import Source


@checked
def benchmark(
    *sources: Model,
    out: PathLike | None = None,
    backends: Names | None = None,
    tasks: Names | None = None,
    workloads: Names | None = None,
    cases: "Source | None" = None,
    targets: Targets = None,
    all_engines: bool = False,
    options: Options | None = None,
    seed: int = 0,
    tolerance: float | None = None,
    rows: int | None = None,
    batch: int | None = None,
    budget: float | None = None,
    timeout: float | None = None,
    memory: str | float | None = None,
    scheduler: str | None = None,
    normalize: bool = False,
    parent_order: str | None = None,
    progress: Progress | None = None,
) -> Report[BenchResult]:
    """Time each backend on suites or models, judge every answer, and recommend a backend.

    The recommendation is in the report's `details`. With `out`, results are stored as they come, and
    those already there are reused. `scheduler` is a Dask address. The keywords that `check` has too mean
    the same here.
    """
    if not sources:
        raise InputError(f"Give at least one model or suite. The suites are {', '.join(suites.names())}.")
    settings = Settings(
        backends=_with_reference(backends),
        all_engines=all_engines,
        options=options,
        seed=seed,
        tolerance=tolerance,
        rows=rows,
        timeout=timeout,
        memory=memory,
    )
    chosen = suites.chosen_kinds(tasks, workloads)
    kinds = chosen or None
    if cases is not None:
        if len(sources) > 1 or suites.suite_path(sources[0]):
            raise InputError("With cases, give exactly one model and no suite.")
        kinds = kinds or user_inputs.default_kinds(bool(targets))
    notes = Notes()

    def inputs(model: Model, network: Network) -> UserInputs:
        tables = read_tables(network, cases, targets, None, seed)
        notes.on_inputs.extend(tables.notes)
        return replace(tables.inputs, file=file_reader(model, normalize, parent_order))

    overrides = {"workloads": kinds, "cases": batch, "rows": rows, "budget": budget, "timeout": timeout}
    read = partial(load, normalize=normalize, parent_order=parent_order)
    schedule = suites.schedule(sources, overrides, settings.limits.memory, read, inputs)
    call = invocation(
        settings,
        models=sources,
        workloads=chosen,
        cases=cases,
        targets=targets,
        batch=batch,
        budget=budget,
        normalize=normalize,
        parent_order=parent_order,
    )
    call["inputs"] = checksums([("cases", cases)])
    tally, overruns = _Tally(progress), Overruns()
    with contextlib.ExitStack() as stack:
        executor: Executor
        if scheduler:
            executor = DaskExecutor(settings, tally.doing, scheduler)
        else:
            executor = LocalExecutor(settings, tally.doing, overruns)
        stack.callback(executor.close)
        folder = Path(out or stack.enter_context(tempfile.TemporaryDirectory(prefix="bncheck-run-")))
        start = Report[BenchResult]([], _details(schedule, settings) | call, schedule.networks)
        stack.enter_context(run_folder.held(folder, "bench")).require_replaceable(store.TABLE_FILE, "run")
        stored = stack.enter_context(database.opened(folder, create=True))
        planned = list(schedule.cases.values())
        assignments = [_assign(case, executor.hosts, stored, overruns, notes) for case in planned]
        start.details["notes"] = notes.sentences()
        pending = _begin(assignments, executor, stored, start.details, tally)

        with recording(out or None, replace(_so_far(stored, start), results=[])) as recorder:
            try:
                _measure(planned, pending, executor, stored, start, tally, notes)
            except BaseException:  # The database has kept each result, so the recorder needs them only now.
                report = _so_far(stored, start)
                recorder.keep(dict(enumerate(report)), report.details)
                raise
            return recorder.finish(_so_far(stored, start))


class _Tally:
    def __init__(self, progress: Progress | None) -> None:
        self.done = self.total = 0
        self._progress = progress

    def doing(self, words: str) -> None:
        if self._progress:
            self._progress(self.done, self.total, words)


def _with_reference(backends: Names | None) -> list[str]:
    named = backends or [backend.label for backend in select()]
    return [named, REFERENCE] if isinstance(named, str) else [*named, REFERENCE]


def _details(schedule: suites.Schedule, settings: Settings) -> Details:
    timeout = max(case.limits.timeout for case in schedule.cases.values())
    return Details(
        command="bench",
        settings=settings.to_json() | {"timeout": timeout},
        models={label: network.digest for label, network in schedule.networks.items()},
        curves=[
            Curve(axis=axis, kind=kind, fixed=fixed, points=sorted(points))
            for (axis, kind, fixed), points in schedule.curves.items()
        ],
    )


def _begin(
    assignments: list[Assignment], executor: Executor, stored: Database, details: Details, tally: _Tally
) -> list[Assignment]:
    """Store the list of jobs. Returns the cases that have a job with no result yet."""
    keys = [each.host.keys(each.case) for each in assignments]
    missing = [set(its) - each.stored for its, each in zip(keys, assignments, strict=True)]
    tally.total = sum(map(len, keys))
    tally.done = tally.total - sum(map(len, missing))
    details["environment"] = executor.hosts[0].environment
    details["machines"] = {host.machine: host.environment for host in executor.hosts}
    details["reused"] = tally.done
    stored.begin(details, keys, stale=set().union(*missing))
    return [each for each, its in zip(assignments, missing, strict=True) if its]


def _measure(
    cases: list[BenchCase],
    pending: list[Assignment],
    executor: Executor,
    stored: Database,
    start: Report[BenchResult],
    tally: _Tally,
    notes: Notes,
) -> None:
    numbers = {(case.model, case.workload): number for number, case in enumerate(cases)}
    for case, host, results in executor.run(pending):
        start.details["machines"][host.machine] = host.environment  # A Dask worker may have joined late.
        notes.count(case, results.values())
        start.details["notes"] = notes.sentences()
        try:
            stored.add(numbers[case.model, case.workload], host.keys(case), results, start.details)
        except InputError as error:
            raise NotStored(str(error), _so_far(stored, start)) from error
        tally.done += len(results)


def _assign(
    case: BenchCase, hosts: list[Host], stored: Database, overruns: Overruns, notes: Notes
) -> Assignment:
    """Find what is stored of a case.

    Its overruns and its judged cases are noted, so that a resumed run gives up and reports as this one did.
    """
    found = {key: stored.get(key) for host in hosts for key in host.keys(case)}
    reusable = {key: result for key, result in found.items() if result and still_holds(result, case)}
    for result in reusable.values():
        overruns.note(case, result)
    furthest = max(hosts, key=lambda host: len(reusable.keys() & host.keys(case)))
    notes.count(case, (reusable[key] for key in furthest.keys(case) if key in reusable))
    return Assignment(case, frozenset(reusable), furthest)


def _so_far(stored: Database, start: Report[BenchResult]) -> Report[BenchResult]:
    return replace(stored.report(), networks=start.networks)
