"""What is timed: a benchmark case puts one workload on one network to every backend."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

from bncheck.backends.driver import Pace
from bncheck.backends.limits import Limits
from bncheck.backends.manifest import Engine
from bncheck.harness.trials import AnyTrial, draw, generator, solve
from bncheck.model.network import Network
from bncheck.results.ranking import OWN_FILE, is_batch
from bncheck.tasks import TASKS, WORKLOADS
from bncheck.tasks.common.questions import Question
from bncheck.tasks.common.task import Demand, Workload
from bncheck.tasks.read import ReadTask

BULK_CALLS = 5
"""The most warm calls of a workload that has a size, unless the user's cases need more."""


@dataclass(frozen=True, kw_only=True)
class BenchCase:
    is_spot_check: ClassVar[bool] = False

    model: str
    network: Network
    kind: str
    """A key of `WORKLOADS`, `OWN_FILE`, or a spot check's task after its prefix."""
    size: int
    """The cases in a batch, or the rows sampled or learned from. Otherwise 0."""
    repeats: int
    """The most warm calls."""
    budget: float
    """Seconds of warm calls, after which no more are made."""
    observed: float
    """The largest share of the variables in a question's evidence."""
    limits: Limits
    own: Sequence[Question] = ()
    """The questions about the user's own cases or file, which take the place of drawn ones."""
    user_cases: int = 0
    """How many cases the user gave, if `own` is about them."""
    give_up_after: int = 0
    """If set, an engine is not tried once it has passed a limit on this many networks that are no larger."""
    side_by_side: int = 1
    """How many such cases may run at once."""

    @property
    def task(self) -> str:
        return self._workload.task

    @property
    def is_drawn_for_timing(self) -> bool:
        """Otherwise its questions are those of `check`."""
        return self._workload.draw is not None

    @property
    def _workload(self) -> Workload:
        return WORKLOADS[ReadTask.name if self.kind == OWN_FILE else self.kind]

    @property
    def workload(self) -> str:
        return f"{self.kind}-{self.size}" if self.size else self.kind

    @property
    def batch(self) -> int:
        """The questions in one call."""
        return self.size if is_batch(self.kind) else 1

    @property
    def pace(self) -> Pace:
        return Pace(self.batch, self.budget)

    def trials(self, seed: int) -> Sequence[AnyTrial]:
        """The questions that have an answer, with the reference's. They are the same for every backend."""
        return self.own_trials if self.user_cases else self._solved(seed)

    @cached_property
    def own_trials(self) -> Sequence[AnyTrial]:
        """The trials of the user's cases, which are kept for counting those that were judged."""
        return self._solved(seed=0)  # Nothing is drawn.

    def _solved(self, seed: int) -> Sequence[AnyTrial]:
        if draw_timed := self._workload.draw:
            warm_calls = min(self.repeats, BULK_CALLS) if self.size else self.repeats
            demand = Demand(calls=1 + warm_calls, size=self.size, observed=self.observed, own=self.own)
            network = TASKS[self.task].prepare(self.network)
            solved = solve(network, draw_timed(network, demand, generator(seed, self.kind)))
        elif self.own:
            solved = solve(TASKS[self.task].prepare(self.network), self.own)
        else:
            solved = draw(self.network, self.task, seed)
        answerable = list(filter(has_answer, solved))
        return answerable or solved[:1]  # With no answer, one is enough for the result to say why.

    def put_to(self, engine: Engine, trials: Sequence[AnyTrial]) -> Sequence[AnyTrial]:
        """The trials as one engine gets them."""
        return trials


def has_answer(trial: AnyTrial) -> bool:
    return not (trial.truth.skip_reason or trial.truth.impossible)
