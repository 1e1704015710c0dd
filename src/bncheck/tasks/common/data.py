"""The base class of the tasks that learn from data."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from bncheck import reference
from bncheck.contract import Columns
from bncheck.errors import ImpossibleEvidence, InputError, OutOfReach
from bncheck.model.network import Codes, Floats, Network
from bncheck.tasks.common.cases import new_seed
from bncheck.tasks.common.questions import DataQuestion
from bncheck.tasks.common.task import LARGE_NETWORK, Demand, Rng, Task, UserInputs, V, Workload

HUNTED_ROWS = (6, 30, 200, 1000)
"""Little data leaves states and parent rows unseen, so a hunt cuts most data to one of these sizes."""
CUT_SHARE = 0.7
TIMED_ROWS, FEWER_TIMED_ROWS = 10_000, 2000
PAST_16_BITS = 2**16 + 1
"""So many equal rows overflow a count that is kept in 16 bits."""
NO_GAIN = {"float64": 1e-7, "float32": 1e-5}
"""A gain in log-likelihood below this share of it is no gain."""


class DataTask(Task[DataQuestion, V]):
    takes = "data"

    @abstractmethod
    def questions_for(self, data: Codes) -> list[DataQuestion]:
        """What it asks about some data."""

    def from_user(self, network: Network, inputs: UserInputs) -> list[DataQuestion] | None:
        return None if inputs.data is None else self.questions_for(inputs.data)

    def arguments(self, network: Network, question: DataQuestion) -> dict[str, Any]:
        return {"data": columns(network, question.data)}

    def draw_varied(self, network: Network, rng: Rng) -> list[DataQuestion]:
        questions, rows = self.draw(network, rng), int(rng.choice(HUNTED_ROWS))
        for i, question in enumerate(questions):
            if len(question.data) > rows and rng.random() < CUT_SHARE:
                questions[i] = replace(
                    question, data=question.data[rng.permutation(len(question.data))[:rows]]
                )
        return questions

    def askable(self, network: Network, question: DataQuestion) -> bool:
        return bool((question.data >= 0).any())

    def workload_by_rows(self, *, default: bool = False) -> Workload:
        """For the tasks that are timed on complete rows, as many as the user asks for."""
        return Workload(
            name=self.name,
            task=self.name,
            about=self.about,
            draw=self._timed,
            axis="rows",
            usual_size=lambda network: TIMED_ROWS if len(network) <= LARGE_NETWORK else FEWER_TIMED_ROWS,
            default=default,
        )

    def _timed(self, network: Network, demand: Demand, rng: Rng) -> list[DataQuestion]:
        samples = (reference.sample(network, demand.size, new_seed(rng)) for _ in range(demand.calls))
        return [self.questions_for(data)[0] for data in samples]


def columns(network: Network, codes: Codes) -> Columns:
    """Rows of codes as an adapter takes them."""
    return dict(zip(network.names, codes.T, strict=True))


def log_likelihood_and_gain(
    network: Network, tables: Sequence[Floats], data: Codes
) -> tuple[float, float] | None:
    """Of the data under some tables, and what one step of EM adds. None if they cannot have given the data."""
    try:
        theirs = network.with_tables(tables)
        _, reached = reference.expected_counts(theirs, data)
    except (InputError, ImpossibleEvidence):
        return None
    return reached, reference.em(theirs, data, 1).log_likelihood - reached


def negligible_gain(log_likelihood: float, precision: str) -> float:
    return NO_GAIN[precision] * max(1, -log_likelihood)


def is_stationary(network: Network, tables: Sequence[Floats], data: Codes, precision: str) -> bool:
    """Whether EM has nothing left to gain from these tables."""
    try:
        found = log_likelihood_and_gain(network, tables, data)
    except OutOfReach:
        return False
    return found is not None and found[1] <= negligible_gain(found[0], precision)
