"""The hunt: shares a budget among backends, engines and tasks."""

import contextlib
import math
import os
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from bncheck.api.arguments import checked
from bncheck.api.invocation import invocation
from bncheck.backends.registry import unknown_api
from bncheck.errors import BackendError, InputError
from bncheck.harness.runner import Runner
from bncheck.harness.settings import Names, Options, Progress, Settings
from bncheck.hunting.hunter import Hunter
from bncheck.hunting.targets import targets_of
from bncheck.paths import PathLike
from bncheck.results.details import Details
from bncheck.results.recording import recording
from bncheck.results.report import Report
from bncheck.results.result import HuntResult
from bncheck.tasks import TASKS, task_names
from bncheck.tasks.recovery import RecoveryTask

TIMEOUT = 2.5
"""Seconds for one question, unless the user says otherwise. Generated networks are easy."""
USUAL_TASKS = [name for name in TASKS if name != RecoveryTask.name]
"""The rounds of every other query ask what `recovery` asks."""
SHRINK_SHARE = 1 / 40
"""The most of the budget that shrinking one failure may take."""
KEEP_SECONDS = 2
"""How stale the stored counts of rounds may get. Storing them after each round would slow the hunt."""


@checked
def hunt(
    budget: float = 60,
    out: PathLike = "hunt",
    *,
    tasks: Names | None = None,
    replay: int | None = None,
    backends: Names | None = None,
    all_engines: bool = True,
    options: Options | None = None,
    seed: int = 0,
    tolerance: float | None = None,
    rows: int | None = None,
    timeout: float | None = None,
    memory: str | float | None = None,
    progress: Progress | None = None,
) -> Report[HuntResult]:
    """Search for `budget` seconds. The report has one result, and `out` one folder, for each cause.

    Every engine of a backend is searched unless one is named, whatever `all_engines` says. `replay` runs
    only the round with that seed. The other keywords are those of `check`.
    """
    if not 0 < budget < math.inf:
        raise InputError(f"The budget is a positive number of seconds, not {budget}.")
    if replay is not None and replay < 0:
        raise InputError(f"The seed to replay must be 0 or more, not {replay}.")
    settings = Settings(
        backends=backends,
        all_engines=True,
        options=options,
        seed=seed,
        tolerance=tolerance,
        rows=rows,
        timeout=TIMEOUT if timeout is None else timeout,
        memory=memory,
    )
    hunters = _hunters(settings, task_names(tasks) or USUAL_TASKS, Path(out), budget)
    start = _summary(hunters, budget)
    start.details.update(invocation(settings, tasks=task_names(tasks), budget=budget, replay=replay))
    with recording(out, start) as recorder:

        def keep() -> None:
            so_far = _summary(hunters, budget)
            recorder.keep(dict(enumerate(so_far)), so_far.details)

        try:
            _search(hunters, budget, replay, progress, _when_due(keep, hunters))
        except KeyboardInterrupt:
            keep()
            raise
        return recorder.finish(_summary(hunters, budget))


def _search(
    hunters: list[Hunter],
    budget: float,
    replay: int | None,
    progress: Progress | None,
    after_round: Callable[[], None],
) -> None:
    # The workers close first, so that an interrupt does not wait for the threads' rounds.
    with ThreadPoolExecutor(len(hunters)) as pool, contextlib.ExitStack() as runners:
        for hunter in hunters:
            runners.enter_context(hunter.runner).worker.start()
        for hunter in hunters:
            _require_library(hunter.runner)
        if replay is None:
            _share_time(hunters, pool, budget, progress, after_round)
        else:
            for hunter in hunters:
                for target in hunter.targets:
                    if target.takes(replay):
                        hunter.play(target, replay)
                        after_round()


def _hunters(settings: Settings, tasks: list[str], out: Path, budget: float) -> list[Hunter]:
    backends = settings.select()  # This may build an environment, which the budget does not pay for.
    deadline = time.monotonic() + budget
    hunters = []
    for backend in backends:
        targets = targets_of(backend, tasks)
        if targets:
            hunter = Hunter(
                runner=Runner.with_settings(backend, settings),
                targets=targets,
                settings=settings,
                out=out,
                shrink_seconds=SHRINK_SHARE * budget,
                deadline=deadline,
            )
            hunters.append(hunter)
    if not hunters:
        raise InputError("None of the chosen backends offers any of the chosen tasks.")
    return hunters


def _require_library(runner: Runner) -> None:
    version, hello = runner.version(), runner.worker.hello()
    if not runner.backend.manifest.knows(version):
        raise InputError(unknown_api(runner.backend.manifest, version))
    if hello.status != "ok":
        raise BackendError(f"{runner.backend.label} cannot be imported: {hello.message}")


def _share_time(
    hunters: list[Hunter],
    pool: ThreadPoolExecutor,
    budget: float,
    progress: Progress | None,
    after_round: Callable[[], None],
) -> None:
    """Until the deadline, each core takes the target that has had the least time among the idle backends."""
    idle, lock, deadline = list(hunters), threading.Lock(), hunters[0].deadline

    def work() -> None:
        while time.monotonic() < deadline:
            with lock:
                waiting = [(hunter, target) for hunter in idle for target in hunter.targets]
                hunter, target = min(waiting, key=lambda pair: pair[1].due)
                idle.remove(hunter)
            if progress:
                elapsed = budget - (deadline - time.monotonic())
                progress(int(elapsed), int(budget), f"{sum(len(each.found) for each in hunters)} found")
            try:
                hunter.play_next(target)
            finally:
                idle.append(hunter)
            after_round()

    threads = min(len(hunters), os.cpu_count() or 1)
    for future in [pool.submit(work) for _ in range(threads)]:
        future.result()


def _when_due(keep: Callable[[], None], hunters: Sequence[Hunter]) -> Callable[[], None]:
    """A call for after each round, which passes on to `keep` if there is a new finding or time has gone by."""
    lock, kept_at, kept_findings = threading.Lock(), -math.inf, 0

    def after_round() -> None:
        nonlocal kept_at, kept_findings
        with lock:
            findings = sum(len(hunter.found) + len(hunter.unconfirmed) for hunter in hunters)
            if findings > kept_findings or time.monotonic() - kept_at > KEEP_SECONDS:
                keep()
                kept_at, kept_findings = time.monotonic(), findings

    return after_round


def _summary(hunters: Sequence[Hunter], budget: float) -> Report[HuntResult]:
    """What has been found so far. It copies each hunter's findings at once, as their threads may add more."""
    details = Details(
        command="hunt",
        settings=hunters[0].settings.to_json() | {"budget": budget},
        rounds={h.runner.backend.label: sum(target.rounds for target in h.targets) for h in hunters},
        unconfirmed=[sentence for hunter in hunters for sentence in list(hunter.unconfirmed.values())],
        unconfirmed_faults=sum(hunter.unconfirmed_faults for hunter in hunters),
        answers={hunter.runner.backend.label: hunter.runner.answered for hunter in hunters},
    )
    return Report([result for hunter in hunters for result in list(hunter.found.values())], details)
