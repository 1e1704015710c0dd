"""The base class of every task, and what it works with."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Generic, Literal, TypeVar

import numpy as np

from bncheck import reference
from bncheck.backends.driver import Call
from bncheck.backends.manifest import Engine
from bncheck.errors import ImpossibleEvidence, OutOfReach
from bncheck.model.network import Codes, Network
from bncheck.tasks.common.judgement import Judgement
from bncheck.tasks.common.questions import SEEDS, ModelFile, Question

Q = TypeVar("Q", bound=Question)
V = TypeVar("V")
Rng = np.random.Generator
Role = Literal["cases", "data", "file"]
LARGE_NETWORK = 100
"""A network with more variables is timed on fewer rows."""


@dataclass(frozen=True)
class Truth(Generic[V]):
    """The reference's answer, if it has one."""

    answer: V | None = None
    method: str = ""
    log_evidence: float = 0.0
    skip_reason: str = ""
    """Why the reference could not afford the question."""

    @property
    def impossible(self) -> bool:
        return self.log_evidence == -math.inf

    @property
    def value(self) -> V:
        """The answer, for a judge: only questions that have one are judged."""
        assert self.answer is not None
        return self.answer


@dataclass(frozen=True)
class Trial(Generic[Q, V]):
    """A question on a network, with the right answer."""

    network: Network
    question: Q
    truth: Truth[V]


@dataclass(frozen=True)
class ModelSource:
    """A model's file, which is read again only if a task needs it."""

    read: Callable[[], ModelFile]
    own_path: Path | None
    """None if the file is the catalogue's, and not the user's."""


@dataclass(frozen=True)
class UserInputs:
    """What the user brought to a check, beside the network."""

    cases: Sequence[Mapping[str, str]] | None = None
    targets: tuple[str, ...] = ()
    data: Codes | None = None
    file: ModelSource | None = None
    """The model's file, if it has a format that a library may know."""
    named_tasks: bool = False
    """The user chose the tasks."""
    seed: int = 0

    @property
    def tables(self) -> list[Role]:
        """Which of cases and data there are."""
        found: dict[Role, object] = {"cases": self.cases, "data": self.data}
        return [role for role, table in found.items() if table is not None]

    @property
    def own_file(self) -> Path | None:
        return self.file.own_path if self.file else None

    def seed_of(self, case: int) -> int:
        return (self.seed + case + 1) % SEEDS


@dataclass(frozen=True)
class Demand:
    """How much work a benchmark asks for."""

    calls: int
    size: int
    """The cases or rows of one call, for a workload that has a size."""
    observed: float
    """The largest share of the variables that a case observes."""
    own: Sequence[Any] = ()
    """The questions about the user's own cases, which take the place of drawn ones."""


@dataclass(frozen=True, kw_only=True)
class Workload:
    """One way to time a task."""

    name: str
    task: str
    about: str
    draw: Callable[[Network, Demand, Rng], Sequence[Question]] | None = None
    """Questions that each have evidence, data or a seed of their own. With none, `check`'s are timed."""
    axis: Literal["cases", "rows"] | None = None
    """What its size counts. A size in cases makes each call a batch."""
    usual_size: Callable[[Network], int] = lambda _: 0
    default: bool = False


class Task(ABC, Generic[Q, V]):
    """A kind of question. `Q` is the type of its questions, and `V` of the reference's answers."""

    name: ClassVar[str]
    about: ClassVar[str]
    default: ClassVar[bool] = False
    """Whether `check` runs it when no task is named."""
    takes: ClassVar[Role | None] = None
    """The input of the user's from which it can make its questions."""
    noisy: ClassVar[bool] = False
    """A right answer has sampling noise, so its error is not held to the user's tolerance."""
    gives_marginals: ClassVar[bool] = False
    """It answers plain evidence with marginals, which fill cases.csv and obey metamorphic relations."""

    # Drawing

    def prepare(self, network: Network) -> Network:
        """The network on which this task's questions are asked."""
        return network

    @abstractmethod
    def draw(self, network: Network, rng: Rng) -> list[Q]:
        """The questions, which are the same for every backend."""

    def draw_at_scale(self, network: Network, rng: Rng) -> tuple[Network, list[Q]]:
        """Auxiliary questions that would cost too much on just any network, and a part of it for them."""
        return network, []

    def cheaper(self, network: Network, question: Q, rng: Rng) -> list[Q]:
        """On a dense network, the question if it is cheap, and otherwise cheap ones to ask in its place."""
        return [question]

    def from_user(self, network: Network, inputs: UserInputs) -> list[Q] | None:
        """The questions for the user's own input, or None if there is none that it takes."""
        return None

    def runs_by_default(self, inputs: UserInputs) -> bool:
        return self.default and (not inputs.tables or self.takes in inputs.tables)

    def suited(self, trials: list[Trial[Q, V]], engine: Engine) -> list[Trial[Q, V]]:
        """The drawn questions that an engine can be expected to answer."""
        return trials

    def sized(self, trial: Trial[Q, V], engine: Engine, rows: int | None) -> list[Trial[Q, V]]:
        """The trial as it is put to an engine: with a sample size, if it needs one and has none."""
        return [trial]

    # Solving and asking

    @abstractmethod
    def solve(self, network: Network, question: Q) -> Truth[V]:
        """The reference's answer. May raise ImpossibleEvidence or OutOfReach."""

    def solve_all(self, network: Network, questions: Sequence[Q]) -> list[Truth[V]]:
        truths: list[Truth[V]] = []
        for question in questions:
            try:
                truths.append(self.solve(network, question))
            except ImpossibleEvidence:
                truths.append(Truth(log_evidence=-math.inf))
            except OutOfReach as error:
                truths.append(Truth(skip_reason=str(error)))
        return truths

    @abstractmethod
    def arguments(self, network: Network, question: Q) -> dict[str, Any]:
        """What the adapter's method receives."""

    def call(self, network: Network, question: Q) -> Call:
        return Call(self.name.replace("-", "_"), self.arguments(network, question))

    @abstractmethod
    def describe(self, question: Q) -> str:
        """The question, for a sentence."""

    # Judging

    @abstractmethod
    def judge(self, trial: Trial[Q, V], engine: Engine, answer: Any) -> Judgement:
        """Judge an answer to a question that has one. May raise Malformed."""

    def judge_exception(self, question: Q, message: str) -> Judgement | None:
        """The judgement of a call that raised, if that is no failure."""
        return None

    def cross_check(
        self, trial: Trial[Q, V], answer: Any, earlier: Sequence[tuple[Trial[Q, V], Any]]
    ) -> Judgement | None:
        """The failure, if an answer that is right by itself contradicts an earlier one from the same engine.

        `earlier` has every earlier trial, with None for an answer that was not accepted.
        """
        return None

    def covers(self, trial: Trial[Q, V]) -> Sequence[str]:
        """The variables that an answer to this question says something about."""
        return trial.network.names

    def has_bound(self, engine: Engine) -> bool:
        """Whether a well-formed answer from this engine can be wrong at all."""
        return engine.exact != "never"

    # Hunting and shrinking

    def draw_varied(self, network: Network, rng: Rng) -> list[Q]:
        """The questions for one round of a hunt."""
        return self.draw(network, rng)

    def draw_extreme(self, network: Network, engine: Engine, rng: Rng) -> list[Q]:
        """Questions at the ends of what is possible, which a round asks last."""
        return []

    def askable(self, network: Network, question: Q) -> bool:
        """Whether a question that shrinking has edited still keeps to the contract."""
        return True

    def simpler(self, network: Network, question: Q) -> Iterator[Question]:
        """Questions of plainer tasks, which may show the same fault."""
        return iter(())

    # Timing

    def workloads(self) -> list[Workload]:
        return [Workload(name=self.name, task=self.name, about=self.about)]

    def distance(self, network: Network, answer: Any) -> float | None:
        """How far a learned model is from the true one. May raise Malformed."""
        return None


def judging_method(network: Network, cases: int = 1) -> str:
    """The enumerator is the simpler algorithm, so it judges whatever it can afford."""
    return "enumeration" if reference.enumerable(network, cases) else "elimination"
