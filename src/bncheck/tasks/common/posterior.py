"""The base class of the tasks whose answer is a posterior, and their judge."""

import math
from collections.abc import Set
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bncheck import reference
from bncheck.backends.manifest import Engine
from bncheck.errors import listing
from bncheck.model.network import Floats, Network
from bncheck.tasks.common import regions, rules
from bncheck.tasks.common.judgement import Judgement, Symptom
from bncheck.tasks.common.query import QueryTask
from bncheck.tasks.common.questions import SHOWN, Query, pairs
from bncheck.tasks.common.samples import fewest_accepted, least_evidence, rows_for
from bncheck.tasks.common.task import Trial, Truth, judging_method

PosteriorTrial = Trial[Query, Floats]
SUM_TOLERANCE = 1e-4
"""How far from 1 an approximate posterior may sum."""
LEAST_DRAWS, MOST_DRAWS = 100, 50_000


class PosteriorTask(QueryTask[Floats]):
    """The answer is the posterior of each target, end to end in one array."""

    def solve(self, network: Network, question: Query) -> Truth[Floats]:
        method = judging_method(network, len(question.targets))
        found = reference.marginals(
            network.do(question.do), question.targets, question.given, question.likelihood, method=method
        )
        return Truth(found.values, found.method, found.log_evidence)

    def suited(self, trials: list[PosteriorTrial], engine: Engine) -> list[PosteriorTrial]:
        """A sampler gets only likely evidence, since it would keep too few draws of any other."""
        if not engine.samples:
            return trials
        return [trial for trial in trials if trial.truth.log_evidence > least_evidence(engine)]

    def sized(self, trial: PosteriorTrial, engine: Engine, rows: int | None) -> list[PosteriorTrial]:
        if not engine.samples or trial.question.rows:
            return [trial]
        draws = min(MOST_DRAWS, engine.effort / len(trial.network))
        rows = rows or rows_for(engine, draws, trial.truth.log_evidence, LEAST_DRAWS)
        return [replace(trial, question=replace(trial.question, rows=rows))]

    def arguments(self, network: Network, question: Query) -> dict[str, Any]:
        arguments = super().arguments(network, question)
        if question.rows:
            return {**arguments, "rows": question.rows, "seed": question.seed}
        return arguments

    def describe(self, question: Query) -> str:
        if len(question.targets) == 1:
            return super().describe(question)
        return question.probability_of(f"each of {listing(question.targets, SHOWN)}")

    def cell(self, network: Network, question: Query, index: int) -> dict[str, str]:
        """The states that one entry of an answer is the probability of."""
        for target in question.targets:
            states = network[target].states
            if index < len(states):
                break
            index -= len(states)
        return {target: states[index]}

    def sums(self, trial: PosteriorTrial, got: Floats) -> Floats:
        """The total of each distribution in an answer."""
        sizes = [len(trial.network[target].states) for target in trial.question.targets]
        return np.add.reduceat(got, np.cumsum([0, *sizes[:-1]]))

    def entries_of(self, trial: PosteriorTrial, names: Set[str]) -> NDArray[np.bool_]:
        """Which entries of an answer are about the named variables alone."""
        targets = trial.question.targets
        return np.repeat(
            [name in names for name in targets], [len(trial.network[name].states) for name in targets]
        )

    def judge(self, trial: PosteriorTrial, engine: Engine, answer: Any) -> Judgement:
        got = rules.numbers(answer, trial.truth.value.shape).ravel()
        if engine.exact == "always":
            return self._judge_exact(trial, engine, got)
        why = why_inexact(trial.network, trial.question, engine)
        if not why:
            return self._judge_polytree(trial, engine, got)
        found = self._judge_approximate(trial, engine, got, why)
        if found.verdict == "approximate" and engine.exact == "polytree":
            return self._broken_promise(trial, engine, got) or found
        return found

    def _judge_exact(self, trial: PosteriorTrial, engine: Engine, got: Floats) -> Judgement:
        expected = trial.truth.value.ravel()
        error, index = rules.worst_miss(got, expected, rules.allowed(expected, engine.precision))
        # Nearly every right answer is within the least bound, which is the quicker to find.
        if index is None:
            return Judgement("pass", error=error)
        return self._judge_entries(trial, got, exact_bound(trial, engine.precision))

    def _judge_polytree(self, trial: PosteriorTrial, engine: Engine, got: Floats) -> Judgement:
        found = self._judge_entries(trial, got, _converged(trial, engine))
        if found.verdict == "pass":
            return found
        return found.after("Belief propagation is exact on a network with no loops.")

    def _judge_entries(self, trial: PosteriorTrial, got: Floats, bound: Floats) -> Judgement:
        """Hold each entry to its bound."""
        expected = trial.truth.value.ravel()
        error, index = rules.worst_miss(got, expected, bound)
        if index is None:
            return Judgement("pass", error=error)
        miss = self._miss(trial, got, index, bound[index])
        return replace(miss, wrong_entries=rules.count_misses(got, expected, bound))

    def _broken_promise(self, trial: PosteriorTrial, engine: Engine, got: Floats) -> Judgement | None:
        """Even in a network with loops, belief propagation is exact away from them, and its zeros are true."""
        question, expected = trial.question, trial.truth.value.ravel()
        clear = regions.free_of_loops(trial.network.do(question.do), question.conditioned)
        bound = np.where(self.entries_of(trial, clear), _converged(trial, engine), np.inf)
        found = self._judge_entries(trial, got, bound)
        if found.verdict != "pass":
            return found.after(
                "Belief propagation is exact here: the target, the evidence and their ancestors hold no loop."
            )
        # A loop can count evidence twice, which squares a probability. Below this, the square underflows.
        least = math.sqrt(np.finfo(engine.precision).smallest_normal)
        zeroed = np.where(got == 0, expected, 0)
        if zeroed.max() <= least:
            return None
        miss = self._miss(trial, got, int(zeroed.argmax()), 0).tested_by("got > 0")
        return miss.after(
            "Belief propagation never gives zero to a possible state.", symptom=Symptom.FALSE_ZERO
        )

    def _judge_approximate(self, trial: PosteriorTrial, engine: Engine, got: Floats, why: str) -> Judgement:
        errors = np.abs(got - trial.truth.value.ravel())
        worst = int(errors.argmax())
        miss = self._miss(trial, got, worst, errors[worst] / 2)
        if not np.isfinite(got).all():
            return miss.tested_by("np.isfinite(got)")
        if got.min() < 0 or np.abs(self.sums(trial, got) - 1).max() > SUM_TOLERANCE:
            return miss.after("Its answer is no distribution.", symptom=Symptom.NOT_A_DISTRIBUTION)
        biased = _beyond_chance(trial, engine, got) if engine.exact == "limit" else None
        if biased is not None:
            lead = f"The error is too large for chance in {trial.question.rows:,} draws."
            miss = self._miss(trial, got, biased, errors[biased] / 2).after(lead, symptom=Symptom.BIASED)
            return replace(miss, by_chance=True)
        return miss.after(why, verdict="approximate", symptom="")

    def _miss(self, trial: PosteriorTrial, got: Floats, index: int, bound: float) -> Judgement:
        """The judgement for one wrong entry, with the kind of reasoning that it needs."""
        from bncheck.model.graph import reasoning

        question = trial.question
        cell = self.cell(trial.network, question, index)
        miss = rules.mismatch(
            question.probability_of(", ".join(pairs(cell))),
            expected=trial.truth.value.flat[index],
            got=got[index],
            bound=bound,
            probe=f"np.ravel(answer)[{index}]",
        )
        kind = reasoning(trial.network, next(iter(cell)), question.conditioned)
        if question.conditioned:
            kind += " reasoning"
        return replace(miss, reason=f"{miss.reason.removesuffix('.')} ({kind}).")


def why_inexact(network: Network, question: Query, engine: Engine) -> str:
    """Why the engine is not exact on this network by design, or nothing if it should be."""
    if engine.exact == "always":
        return ""
    if engine.exact == "polytree":
        from bncheck.model.graph import is_polytree

        return "" if is_polytree(network) else "The network has loops, so belief propagation is not exact."
    if engine.is_markov_chain and network.has_zeros:
        return "It estimates by Gibbs sampling, and zeros in the tables can trap the chain."
    if engine.rows == "ignored":
        return "It samples until its own rule stops it."
    if question.rows:
        return f"It estimates from {question.rows:,} draws."
    return "The engine is approximate by design."


def exact_bound(trial: PosteriorTrial, precision: str) -> Floats:
    """The error allowed to an exact engine in each entry."""
    relative = rules.inference_error(trial.network, trial.question, trial.truth, precision)
    return relative * trial.truth.value.ravel() + rules.RULES[precision].absolute


def _converged(trial: PosteriorTrial, engine: Engine) -> Floats:
    """The error allowed to belief propagation where it is exact: for stopping in time, or for its rounding."""
    expected = trial.truth.value.ravel()
    relative = rules.rounding(trial.network, trial.question, trial.truth.log_evidence, engine.precision)
    return np.maximum(rules.POLYTREE, relative * expected)


def _beyond_chance(trial: PosteriorTrial, engine: Engine, got: Floats) -> int | None:
    """An entry that sampling noise cannot explain, by a Chernoff bound that holds for weights up to 1."""
    from scipy.special import rel_entr

    accepted = fewest_accepted(engine, trial.question.rows, trial.truth.log_evidence)
    estimate = np.clip(got, 0, 1)
    true = np.clip(trial.truth.value.ravel(), 1e-15, 1 - 1e-15)
    divergence = rel_entr(estimate, true) + rel_entr(1 - estimate, 1 - true)
    surprise = accepted * -np.expm1(-divergence)
    return int(surprise.argmax()) if surprise.max() > math.log(2 * len(got) / rules.ALPHA) else None
