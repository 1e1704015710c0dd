"""The task `independence`: a library's d-separation test against networkx's."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from bncheck.backends.manifest import Engine
from bncheck.errors import listing
from bncheck.model.network import Network
from bncheck.tasks.common.cases import DrawnCase, draw_cases, pick
from bncheck.tasks.common.follow_ups import FollowUp
from bncheck.tasks.common.judgement import Assertion, Judgement, Malformed, Symptom
from bncheck.tasks.common.query import QueryTask
from bncheck.tasks.common.questions import Query, Question
from bncheck.tasks.common.task import Rng, Trial, Truth

CASES = 48
COLLIDERS = 6
SHOWN_OBSERVED = 6
"""How many observed variables a sentence names before it counts the rest."""


class IndependenceTask(QueryTask[bool]):
    """Only which variables a query observes matters here, not their states."""

    name = "independence"
    about = "whether two variables are d-separated"

    def draw(self, network: Network, rng: Rng) -> list[Query]:
        cases = [case for case in draw_cases(network, rng, CASES) if len(case.free) > 1]
        # Two causes of one effect, with and without that effect observed.
        for name in pick(rng, [v.name for v in network if len(v.parents) > 1], COLLIDERS):
            causes = pick(rng, network[name].parents, 2)
            cases += [DrawnCase(causes, {}), DrawnCase(causes, {name: network[name].states[0]})]
        return [Query(self.name, tuple(free[:2]), given) for free, given in cases]

    def solve(self, network: Network, question: Query) -> Truth[bool]:
        from bncheck.model.graph import d_separated

        first, second = question.targets
        return Truth(d_separated(network, first, second, question.given), "networkx")

    def arguments(self, network: Network, question: Query) -> dict[str, Any]:
        return {"targets": list(question.targets), "observed": list(question.given)}

    def describe(self, question: Query) -> str:
        given = f" given {listing(question.given, SHOWN_OBSERVED)}" if question.given else ""
        return f"whether {' and '.join(question.targets)} are d-separated{given}"

    def judge(self, trial: Trial[Query, bool], engine: Engine, answer: Any) -> Judgement:
        if not isinstance(answer, bool | np.bool_):
            raise Malformed("it is neither True nor False")
        right, asked = trial.truth.value, self.describe(trial.question)
        if answer == right:
            return Judgement("pass")
        return Judgement(
            "wrong",
            f"The answer to {asked} is {right}, but it gave {answer}.",
            symptom=Symptom.MISMATCH,
            asked=asked,
            expected=right,
            got=bool(answer),
            assertion=Assertion("answer", f"got == {right}"),
        )

    def cheaper(self, network: Network, question: Query, rng: Rng) -> list[Query]:
        return [question]  # It needs the graph alone.

    def follow_ups(self, network: Network, question: Query, other: Query, rng: Rng) -> list[FollowUp]:
        """Its calls name no state, so there is nothing in them to refuse."""
        return []

    def askable(self, network: Network, question: Query) -> bool:
        return len(question.targets) == 2

    def simpler(self, network: Network, question: Query) -> Iterator[Question]:
        return iter(())
