"""Runs the jobs of a benchmark case on this machine, and turns each one's calls into a result."""

import contextlib
import functools
import math
import threading
from collections.abc import Callable, Iterator, Sequence, Set
from dataclasses import replace
from typing import TypedDict

import numpy as np

from bncheck.backends.driver import Outcome
from bncheck.bench import machine
from bncheck.bench.cases import BenchCase
from bncheck.bench.giving_up import Overruns
from bncheck.bench.jobs import Host, Job
from bncheck.errors import InputError
from bncheck.harness.routes import with_route
from bncheck.harness.runner import Examination, Runner
from bncheck.harness.trials import AnyTrial
from bncheck.results.ranking import FEW_CALLS_NOISE, LEAST_NOISE
from bncheck.results.result import BenchResult, Result
from bncheck.results.units import MB
from bncheck.tasks import TASKS
from bncheck.tasks.common.judgement import Malformed

NOTCH = 1.58
"""A box plot's notch spans this many interquartile ranges over √n: about 95% for comparing two medians."""
FEW_CALLS = 2
"""So few calls have no useful quartiles."""
LEFT_OVER = 100 * MB
"""A worker that keeps more after a job is replaced, so that the next job's peak memory excludes it."""
GRACE = 1.0
"""Seconds between interrupting a call and killing its worker."""


class Times(TypedDict):
    seconds: float
    low_seconds: float
    high_seconds: float
    noise: float
    calls: int
    first_seconds: float


class Timer:
    """Keeps one worker for each backend of a host. Threads may run cases at once, and take turns at a worker."""

    def __init__(self, host: Host, doing: Callable[[str], None], overruns: Overruns) -> None:
        self.host, self._doing, self._overruns = host, doing, overruns
        settings = host.settings
        self._runners = {backend.label: Runner.with_settings(backend, settings) for backend in host.backends}
        self._turns = {label: threading.Lock() for label in self._runners}
        self._memory_after_import: dict[str, int] = {}

    def close(self) -> None:
        for runner in self._runners.values():
            runner.worker.close()

    def holding_the_machine(self) -> contextlib.AbstractContextManager[None]:
        """Cases are run within this, so that imports and the reference disturb no other benchmark either."""
        return machine.exclusive(lambda: self._doing("waiting for another benchmark on this machine"))

    def run(self, case: BenchCase, stored: Set[str]) -> Iterator[tuple[str, BenchResult]]:
        """The key and result of each job that is not stored."""
        trials = functools.cache(lambda: case.trials(self.host.settings.seed))
        waiting = [job for job in self.host.jobs(case) if job.key not in stored]
        while waiting:
            free = [job for job in waiting if not self._turns[job.backend.label].locked()]
            job = (free or waiting)[0]
            waiting.remove(job)
            with self._turns[job.backend.label]:
                self._doing(f"{case.model}: {job.backend.label} {case.workload}")
                result = self._not_tried(case, job) or self._measure(case, job, trials)
                self._overruns.note(case, result)
            if "No space left on device" in result.reason:  # That is no finding about the library.
                raise InputError("The disk for temporary files is full. Free some space and run again.")
            yield job.key, result

    def _not_tried(self, case: BenchCase, job: Job) -> BenchResult | None:
        if job.engine is None:
            return None
        version, _ = self.host.libraries[job.backend.label]
        result = Result(
            model=case.model,
            backend=job.backend.label,
            version=version,
            engine=job.engine.name,
            task=case.task,
            verdict="inconclusive",
            asked=0,
        )
        reason = self._overruns.why_not_try(case, result.spec)
        return self._as_row(replace(result, reason=reason), case, job) if reason else None

    def _measure(self, case: BenchCase, job: Job, trials: Callable[[], Sequence[AnyTrial]]) -> BenchResult:
        runner, timeout = self._runners[job.backend.label], case.limits.timeout
        runner.worker.limits = replace(case.limits, timeout=timeout + GRACE, interrupt=timeout)
        import_seconds = self._make_ready(runner, case) if job.engine else None
        asked = case.put_to(job.engine, trials()) if job.engine else ()
        judged, exam = runner.run(case.model, case.task, job.engine, lambda: asked, case.pace)
        if not case.is_spot_check:
            judged = with_route(judged, runner, case.network, case.own)
        result = replace(self._as_row(judged, case, job), import_seconds=import_seconds)
        return _with_measurements(result, exam, case)

    def _as_row(self, result: Result, case: BenchCase, job: Job) -> BenchResult:
        return replace(result, seconds=None, findings=()).extended(
            BenchResult,
            workload=case.workload,
            kind=case.kind,
            size=case.size,
            machine=self.host.machine,
            budget=case.pace.budget,
            timeout=case.limits.timeout,
            memory_limit=case.limits.memory,
            about=job.engine.about if job.engine else "",
        )

    def _make_ready(self, runner: Runner, case: BenchCase) -> float:
        """Have the worker hold its library and little else. Returns the seconds that its import took."""
        worker, label = runner.worker, runner.backend.label
        most = self._memory_after_import.get(label, math.inf) + LEFT_OVER
        if not case.is_spot_check and worker.resident() > most:  # A spot check records no peak memory.
            worker.restart()
        seconds = worker.hello().seconds
        if label not in self._memory_after_import:
            self._memory_after_import[label] = worker.resident()
        return seconds


def _with_measurements(result: BenchResult, exam: Examination, case: BenchCase) -> BenchResult:
    if exam.reply is None:
        return result
    result = replace(result, peak_memory=exam.reply.peak_memory or None)
    outcomes = exam.reply.outcomes
    if not outcomes:
        return result
    result = replace(result, build_seconds=exam.reply.built.seconds)
    if case.is_spot_check:  # As in `check`, an engine is judged on the questions that it takes.
        outcomes = [outcome for outcome in outcomes if outcome.status != "unsupported"]
    refusals = [outcome.message for outcome in outcomes if outcome.status == "unsupported"]
    if refusals and not result.failed:  # Part of a workload is not the workload.
        return replace(result, verdict="unsupported", reason=refusals[0], error=None)
    if not outcomes or any(outcome.status != "ok" for outcome in outcomes):
        return result
    if not case.is_spot_check:
        with contextlib.suppress(Malformed):
            distance = TASKS[result.task].distance(exam.findings[0].trial.network, outcomes[0].value)
            result = replace(result, distance=distance)
    return with_times(result, outcomes, case.batch)


def with_times(result: BenchResult, outcomes: Sequence[Outcome], batch: int) -> BenchResult:
    """The warm calls are split into work and conversion. The first stays whole, for one who asks once."""
    whole = [outcome.seconds for outcome in outcomes]
    times = statistics(whole, batch)
    if outcomes[0].conversion_seconds is None:
        return replace(result, **times)
    conversion = [outcome.conversion_seconds or 0.0 for outcome in outcomes]
    work = statistics(np.subtract(whole, conversion).tolist(), batch)
    work["first_seconds"] = times["first_seconds"]
    return replace(result, **work, conversion_seconds=statistics(conversion, batch)["seconds"])


def statistics(seconds: Sequence[float], batch: int) -> Times:
    """The first call, and the warm calls' median and quartiles. A batch is one call, timed for each case."""
    first, *warm = [seconds[start : start + batch] for start in range(0, len(seconds), batch)]
    calls = [cases for cases in warm if len(cases) == batch] or warm
    low, median, high = np.percentile([np.mean(cases) for cases in calls or [first]], [25, 50, 75]).tolist()
    noise = FEW_CALLS_NOISE
    if len(calls) > FEW_CALLS and low:
        noise = (high / low) ** (NOTCH / math.sqrt(len(calls)))  # The notch on a logarithmic scale.
    return Times(
        seconds=median,
        low_seconds=low,
        high_seconds=high,
        noise=max(LEAST_NOISE, noise),
        calls=len(calls),
        first_seconds=float(np.mean(first)),
    )
