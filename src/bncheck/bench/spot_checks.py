"""A spot check: a benchmark case that puts a fixed few of `check`'s questions to every backend.

It is for surveys of many networks and libraries, where neither a whole check nor many warm calls can be afforded.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from bncheck.backends.driver import Pace
from bncheck.backends.manifest import Engine
from bncheck.bench.cases import BenchCase, has_answer
from bncheck.errors import OutOfReach
from bncheck.harness.trials import AnyTrial, generator, sized, solve
from bncheck.model.network import Network
from bncheck.tasks import TASKS
from bncheck.tasks.common.questions import Question
from bncheck.tasks.common.regions import is_dense
from bncheck.tasks.common.task import Rng

PREFIX = "check-"
"""Starts the kind of a spot check, and the task's name ends it."""
QUESTIONS = 6


@dataclass(frozen=True, kw_only=True)
class SpotCheck(BenchCase):
    """`repeats` is the number of questions, and `size` the rows of a sample, if they are the same for all."""

    is_spot_check = True

    @property
    def task(self) -> str:
        return self.kind.removeprefix(PREFIX)

    @property
    def is_drawn_for_timing(self) -> bool:
        return False

    @property
    def pace(self) -> Pace:
        """No budget, so that a slow engine has as many chances to be wrong as a fast one."""
        return Pace(batch=1)

    def trials(self, seed: int) -> Sequence[AnyTrial]:
        """A random choice among the questions about the model that have an answer, in the order drawn."""
        task = TASKS[self.task]
        # The model's name is in the seed, so that not all networks get the same format or prior.
        rng = generator(seed, f"{self.task} {self.model}")
        network = task.prepare(self.network)
        if self.own:
            return solve(network, self.own)
        try:
            drawn = [question for question in task.draw(network, rng) if not question.auxiliary]
        except OutOfReach:
            return []
        chosen = islice(_in_random_order(network, drawn, rng), self.repeats)
        return [trial for _, trial in sorted(chosen, key=lambda placed: placed[0])]

    def put_to(self, engine: Engine, trials: Sequence[AnyTrial]) -> Sequence[AnyTrial]:
        suited = TASKS[self.task].suited(list(trials), engine)
        return sized(suited, engine, self.size) if self.size else suited


def _in_random_order(network: Network, drawn: Sequence[Question], rng: Rng) -> Iterator[tuple[int, AnyTrial]]:
    """The trials that have an answer, each with its place. Only those that are taken get solved."""
    dense = is_dense(network)
    for place in rng.permutation(len(drawn)).tolist():
        question = drawn[place]
        affordable = TASKS[question.task].cheaper(network, question, rng) if dense else [question]
        yield from ((place, trial) for trial in solve(network, affordable[:1]) if has_answer(trial))
