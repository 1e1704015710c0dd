"""The task `score`: the log-likelihood, BIC, K2 and BDeu of the network's graph on data."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from bncheck import reference
from bncheck.backends.manifest import Engine
from bncheck.errors import OutOfReach, counted
from bncheck.model.network import Codes, Network, Variable
from bncheck.reference.learning import pseudocount
from bncheck.reference.scores import SCORES
from bncheck.tasks.common import regions, rules
from bncheck.tasks.common.cases import covering, flattened, new_seed
from bncheck.tasks.common.data import PAST_16_BITS, DataTask, columns
from bncheck.tasks.common.judgement import Assertion, Judgement
from bncheck.tasks.common.questions import DataQuestion, Question
from bncheck.tasks.common.task import Demand, Rng, Trial, Truth, Workload

SCORE_NAMES = {
    "log-likelihood": "log-likelihood",
    "max-log-likelihood": "maximum log-likelihood",
    "bic": "BIC",
    "k2": "K2 score",
    "bdeu": "BDeu score",
}
TIMED_SCORE = "bic"
WEIGHT = 4.0
"""BDeu's equivalent sample size. The libraries' defaults are 1 and 10, so one that ignores it is caught."""
ROWS, FEW_ROWS = 500, 12
"""Few rows leave states and parent configurations unseen."""
MOST_COVERING_CELLS = 1_000_000
PART_VARIABLES, PART_ENTRIES = 3, 200
"""A part this small has a tight bound even in float32."""
STEPS_PER_TERM = 16
"""Roundings in one term, ours and the library's: its argument, a logarithm or log-gamma, a product, a base."""
PASSING_ERROR = rules.RULES["float32"].relative
"""A long sum in float32 may lose more than this share of the score. That is no fault, but neither is it a pass."""


class ScoreTask(DataTask[float]):
    name = "score"
    about = "the log-likelihood, BIC, K2 and BDeu of the graph on data"

    def draw(self, network: Network, rng: Rng) -> list[DataQuestion]:
        # Rare states are made common, since a floor under small probabilities shows only there.
        data = reference.sample(flattened(network), ROWS, new_seed(rng))
        few = reference.sample(network, FEW_ROWS, new_seed(rng))
        covered = covering(network, data, rng, MOST_COVERING_CELLS)
        questions = [*self.questions_for(covered), *self.questions_for(few)]
        # The rows that cover every parent configuration may be impossible under the network's own tables.
        return [q if self.askable(network, q) else replace(q, data=data) for q in questions]

    def draw_at_scale(self, network: Network, rng: Rng) -> tuple[Network, list[DataQuestion]]:
        """Each score on a small part, and counts past 16 bits in a cell of each of its tables."""
        part = regions.small_part(network, PART_VARIABLES, PART_ENTRIES)
        data = reference.sample(flattened(part), ROWS, new_seed(rng))
        many = np.concatenate([data, np.repeat(data[:1], PAST_16_BITS, axis=0)])
        questions = [*self.questions_for(data), *(self._question(many, score) for score in ("bic", "k2"))]
        return part, [replace(question, auxiliary=True) for question in questions]

    def questions_for(self, data: Codes) -> list[DataQuestion]:
        return [self._question(data, score) for score in SCORES]

    def _question(self, data: Codes, score: str) -> DataQuestion:
        return DataQuestion(self.name, data, score=score, weight=WEIGHT if score == "bdeu" else 0.0)

    def solve(self, network: Network, question: DataQuestion) -> Truth[float]:
        data = _complete_rows(question)
        if not len(data):
            raise OutOfReach("Scores are judged on complete rows, and the data has none.")
        return Truth(reference.score(network, data, question.score, question.weight), "counting")

    def arguments(self, network: Network, question: DataQuestion) -> dict[str, Any]:
        data = columns(network, _complete_rows(question))
        return {"data": data, "score": question.score, "weight": question.weight}

    def describe(self, question: DataQuestion) -> str:
        weight = f" with weight {question.weight:g}" if question.score == "bdeu" else ""
        rows = len(_complete_rows(question))
        noun = "complete row" if rows < len(question.data) else "row"
        return f"the {SCORE_NAMES[question.score]}{weight} of {counted(rows, noun)}"

    def judge(self, trial: Trial[DataQuestion, float], engine: Engine, answer: Any) -> Judgement:
        network, question, expected = trial.network, trial.question, trial.truth.value
        got, asked = float(rules.numbers(answer, ())), self.describe(question)
        if expected == -math.inf:
            return _judge_impossible(asked, got)
        bound = rounding(network, question, expected, engine.precision)
        error = abs(got - expected)
        if error <= min(bound, PASSING_ERROR * max(1, abs(expected))):
            return Judgement("pass", _about_incomplete_rows(question), error=error)
        found = _mismatch(asked, expected=expected, got=got, bound=bound)
        if error <= bound:
            lead = f"Rounding in {engine.precision} can lose this much."
        elif _counts_only_seen_states(network, question, got, engine.precision):
            lead = "It takes the states from the data, which lacks some of the model's."
        else:
            return found
        return found.after(lead, verdict="approximate", symptom="")

    def askable(self, network: Network, question: DataQuestion) -> bool:
        """What a library does with impossible rows is not hunted, any more than with impossible evidence."""
        return len(_complete_rows(question)) > 0 and self.solve(network, question).value > -math.inf

    def simpler(self, network: Network, question: DataQuestion) -> Iterator[Question]:
        if question.score == "bic":
            yield self._question(question.data, "max-log-likelihood")

    def workloads(self) -> list[Workload]:
        return [replace(self.workload_by_rows(), about="the BIC of the graph on data")]

    def _timed(self, network: Network, demand: Demand, rng: Rng) -> list[DataQuestion]:
        return [self._question(each.data, TIMED_SCORE) for each in super()._timed(network, demand, rng)]


def rounding(network: Network, question: DataQuestion, score: float, precision: str) -> float:
    """The error that a correct engine can have, to first order. docs/verdicts.md derives it.

    A sum of n terms, in any order, is off by at most n roundings of the sum of their magnitudes. An engine
    may add a term for each cell of the data, or terms for each cell of the tables.
    """
    rows = len(_complete_rows(question))
    data_cells = rows * len(network)
    # Every term is negative, and the logarithm of a rounded probability is off by a rounding of 1.
    by_rows = (data_cells + STEPS_PER_TERM) * abs(score) + STEPS_PER_TERM * data_cells
    if question.score == "log-likelihood":
        return rules.ROUNDOFF[precision] * by_rows
    terms = sum(_terms(shape, question, rows) for shape in network.shapes)
    magnitude = abs(score) + sum(_magnitude(shape, question, rows) for shape in network.shapes)
    return rules.ROUNDOFF[precision] * max(by_rows, (terms + STEPS_PER_TERM) * magnitude)


def _terms(shape: tuple[int, ...], question: DataQuestion, rows: int) -> int:
    """How many terms that are not zero one table can add."""
    cells, configurations = math.prod(shape), math.prod(shape[:-1])
    if question.score in ("k2", "bdeu"):  # Each has a log-gamma with its count, and one without.
        return 2 * (cells + configurations)
    return min(rows, cells) + min(rows, configurations)


def _magnitude(shape: tuple[int, ...], question: DataQuestion, rows: int) -> float:
    """A bound on the sum of those terms' magnitudes, of which most cancels."""
    if question.score not in ("k2", "bdeu"):  # n ln n, over the cells and over the configurations.
        return 2 * rows * math.log(rows + 1)
    cells, prior = math.prod(shape), pseudocount(shape, question.score, question.weight)
    # |ln Gamma(x)| is at most x ln(x + 1), or for x below 1 at most |ln x|.
    large = sum(total * math.log(total + 1) for total in (rows + cells * prior, cells * prior))
    small = 2 * cells * max(0, -math.log(prior))
    return 2 * (large + small)


def _complete_rows(question: DataQuestion) -> Codes:
    complete = (question.data >= 0).all(axis=1)
    return question.data if complete.all() else question.data[complete]


def _about_incomplete_rows(question: DataQuestion) -> str:
    complete = len(_complete_rows(question))
    if complete == len(question.data):
        return ""
    return f"Only complete rows were scored: {complete:,} of {len(question.data):,}."


def _mismatch(asked: str, *, expected: float, got: float, bound: float) -> Judgement:
    found = rules.mismatch(asked, expected=expected, got=got, bound=bound, probe="float(answer)")
    return replace(found, reason=found.reason[0].upper() + found.reason[1:])


def _judge_impossible(asked: str, got: float) -> Judgement:
    lead = "Some row of the data has probability zero under the model's tables."
    if got == -math.inf:
        return Judgement("pass", f"{lead} It rightly gives a log-likelihood of -inf.", error=0.0)
    found = _mismatch(asked, expected=-math.inf, got=got, bound=0).after(lead)
    return replace(found, error=None, assertion=Assertion("float(answer)", "got == -np.inf"))


def _counts_only_seen_states(network: Network, question: DataQuestion, got: float, precision: str) -> bool:
    """Whether this is the score of the same graph without the states that the data lacks."""
    if question.score == "log-likelihood":
        return False
    seen = [np.unique(column, return_inverse=True) for column in _complete_rows(question).T]
    graph = Network(
        Variable(v.name, [v.states[code] for code in codes], v.parents)
        for v, (codes, _) in zip(network, seen, strict=True)
    )
    recoded = np.column_stack([column for _, column in seen])
    expected = reference.score(graph, recoded, question.score, question.weight)
    return abs(got - expected) <= rounding(graph, question, expected, precision)
