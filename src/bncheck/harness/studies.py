"""Runs the same tasks on every backend, side by side."""

import contextlib
import functools
import os
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace

from bncheck.backends.manifest import Engine
from bncheck.backends.selection import Backend
from bncheck.harness import trials
from bncheck.harness.routes import engines_to_ask, with_route
from bncheck.harness.runner import Runner
from bncheck.harness.settings import Progress, Settings
from bncheck.harness.trials import AnyTrial
from bncheck.model.network import Network
from bncheck.results.details import Details
from bncheck.results.report import Report
from bncheck.results.result import Result
from bncheck.tasks import TASKS
from bncheck.tasks.common.questions import Question


@dataclass(eq=False)
class Study:
    """A network and its tasks. A task with no questions of the user's draws its own."""

    label: str
    network: Network
    tasks: Sequence[str]
    questions: Mapping[str, Sequence[Question]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._lock = threading.Lock()
        self._trials: dict[str, list[AnyTrial]] = {}

    @classmethod
    def asking(cls, label: str, network: Network, question: Question) -> "Study":
        return cls(label, network, [question.task], {question.task: [question]})

    def trials(self, task: str, seed: int) -> list[AnyTrial]:
        """The reference answers once, for all the backends."""
        with self._lock:
            if task not in self._trials:
                if task in self.questions:
                    self._trials[task] = trials.solve(TASKS[task].prepare(self.network), self.questions[task])
                else:
                    self._trials[task] = trials.draw(self.network, task, seed)
            return self._trials[task]

    def trials_for(self, engine: Engine, task: str, seed: int) -> list[AnyTrial]:
        # Impossible evidence can hang a library, so it is asked last.
        ordered = sorted(self.trials(task, seed), key=lambda trial: trial.truth.impossible)
        return ordered if task in self.questions else TASKS[task].suited(ordered, engine)

    def results(self, runner: Runner, task: str, seed: int) -> Iterator[Result]:
        """A backend's result for each of its engines, or the one that says why it has none."""
        own = self.questions.get(task, ())
        engines = engines_to_ask(runner.backend, task, self.network, own)
        if not engines:
            result, _ = runner.run(self.label, task, engine=None, trials=lambda: ())
            yield with_route(result, runner, self.network, own)
        for engine in engines:
            asked = functools.partial(self.trials_for, engine, task, seed)
            result, _ = runner.run(self.label, task, engine, asked)
            yield with_route(result, runner, self.network, own)


def outline(studies: Sequence[Study], backends: Sequence[Backend], settings: Settings) -> Report[Result]:
    """The report of a run that has not begun."""
    tasks = [task for study in studies for task in study.tasks]
    details = Details(
        command="check",
        settings=settings.to_json(),
        models={study.label: study.network.digest for study in studies},
        unfinished=sum(len(backend.engines(task)) or 1 for backend in backends for task in tasks),
    )
    return Report([], details, {study.label: study.network for study in studies})


def run_studies(
    studies: Sequence[Study],
    backends: Sequence[Backend],
    settings: Settings,
    progress: Progress | None = None,
    keep: Callable[[Mapping[int, Result], Details], None] | None = None,
) -> Report[Result]:
    """Each backend works through the studies in its own worker, beside the others.

    `keep` gets each result as it is finished, by its number, and how many are still to come.
    """
    steps = [(study, task) for study in studies for task in study.tasks]
    report = outline(studies, backends, settings)
    total = report.details.pop("unfinished")
    done: list[tuple[Study, Result]] = []
    lock, stopping = threading.Lock(), threading.Event()

    def note(study: Study, result: Result) -> None:
        with lock:
            if stopping.is_set():  # A worker that we closed looks like a library that crashed.
                return
            done.append((study, result))
            if keep:
                keep({len(done): result}, Details(unfinished=total - len(done)))

    def work(runner: Runner) -> None:
        with runner, runner.worker.reusing_import():
            for study, task in steps:
                if progress:
                    progress(len(done), total, f"{study.label}: {runner.backend.label} {task}")
                for result in study.results(runner, task, settings.seed):
                    note(study, result)

    runners = [Runner.with_settings(backend, settings) for backend in backends]
    with ThreadPoolExecutor(max(2, os.cpu_count() or 1)) as pool, contextlib.ExitStack() as workers:
        # The workers are closed first, so Ctrl-C does not wait for a library.
        for runner in runners:
            workers.enter_context(runner)
        workers.callback(stopping.set)
        list(pool.map(work, runners))
    study_order = {study: i for i, study in enumerate(studies)}
    backend_order = {backend.label: i for i, backend in enumerate(backends)}
    done.sort(key=lambda each: (study_order[each[0]], backend_order[each[1].backend]))
    return replace(report, results=[result for _, result in done])
