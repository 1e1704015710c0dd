"""Who answers a call to the Python API: the reference or a library, behind one interface."""

import math
import sys
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from bncheck import reference
from bncheck.api.posing import impossible, why_only_the_reference
from bncheck.api.possibility import impossible_cases, is_impossible, possible
from bncheck.api.priors import pseudocounts
from bncheck.backends.limits import Limits
from bncheck.backends.registry import REFERENCE
from bncheck.backends.selection import Backend, select
from bncheck.errors import ApproximateWarning, BackendError, InputError, OutOfReach
from bncheck.harness.answers import ask, engine_for, with_sample_sizes
from bncheck.model.network import Codes, Floats, Network
from bncheck.reference.arithmetic import Array
from bncheck.tasks import TASKS
from bncheck.tasks.common.judgement import Malformed
from bncheck.tasks.common.posterior import why_inexact
from bncheck.tasks.common.questions import DataQuestion, Query, SampleQuestion
from bncheck.tasks.common.samples import drawn_rows, weighted_rows
from bncheck.tasks.common.tables import returned_tables

CONVERGED = 1e-7
"""EM has converged when a step moves no table entry by more than this."""
USERS_FRAME = 5
"""How many frames up from a warning in this module the user's call is."""


class Batch(NamedTuple):
    values: Floats
    """For each case, its targets' marginals end to end."""
    impossible: NDArray[np.bool_]
    """The cases whose evidence is known to be impossible."""


class Drawn(NamedTuple):
    rows: Codes
    weights: Any = None
    proposals: int | None = None
    """The rows that rejection sampling drew, the rejected ones included."""


class Fitted(NamedTuple):
    network: Network
    steps: int | None = None
    """The steps that EM took, if that is known."""
    converged: bool = True
    counts: list[Floats] | None = None
    """If the reference counted: the data's counts with the earlier ones, and without the prior's."""


class Solver(Protocol):
    def posterior(self, network: Network, question: Query) -> Floats:
        """The joint posterior of the targets, or their marginals end to end, as the task says."""

    def fractions(self, network: Network, question: Query) -> tuple[Array, Any]:
        """The same in exact fractions, and the probability of the evidence."""

    def posteriors(self, network: Network, cases: Codes, targets: Sequence[str]) -> Batch: ...

    def most_probable(self, network: Network, question: Query) -> dict[str, str]: ...

    def evidence_probability(self, network: Network, question: Query, log: bool) -> float:
        """It is zero only for impossible evidence. With `log`, its natural logarithm."""

    def sample(self, network: Network, question: SampleQuestion) -> Drawn: ...

    def fit(
        self, start: Network, question: DataQuestion, earlier: Sequence[Floats], weights: Floats | None
    ) -> Fitted:
        """Learn tables. `earlier` counts add to those of the prior and of the data, whose rows have `weights`."""


def solver_for(
    backend: str,
    options: Mapping[str, Any] | None,
    timeout: float | None = None,
    memory: str | float | None = None,
) -> Solver:
    """With a `timeout` or `memory`, a library runs in a worker."""
    if backend == REFERENCE and not options:  # The usual case needs no manifest.
        return REFERENCE_SOLVER
    (chosen,) = select(backend, options=options)
    if chosen.manifest.name == REFERENCE:
        return REFERENCE_SOLVER
    return LibrarySolver(chosen, None if timeout is None and memory is None else Limits.of(timeout, memory))


def underflows(log_probability: float) -> bool:
    """Whether the probability is positive, but a float would lose some or all of its digits."""
    return -math.inf < log_probability < math.log(sys.float_info.min)


class ReferenceSolver:
    def posterior(self, network: Network, question: Query) -> Floats:
        asked = network.do(question.do), question.targets, question.given, question.likelihood
        if question.task == "joint":
            joint = reference.joint(*asked)
            values, log_evidence = joint.table, joint.log_evidence
        else:
            marginals = reference.repeated_marginals(*asked)
            values, log_evidence = marginals.values, marginals.log_evidence
        if log_evidence == -math.inf:
            raise impossible(question)
        return values

    def fractions(self, network: Network, question: Query) -> tuple[Array, Any]:
        groups = [question.targets] if question.task == "joint" else [(name,) for name in question.targets]
        cut = network.do(question.do)
        parts = [reference.exact(cut, group, question.given, question.likelihood) for group in groups]
        return np.concatenate([table.ravel() for table, _ in parts]), parts[0][1]

    def posteriors(self, network: Network, cases: Codes, targets: Sequence[str]) -> Batch:
        found = reference.posteriors(network, cases, targets)
        return Batch(found.values, found.log_evidence == -np.inf)

    def most_probable(self, network: Network, question: Query) -> dict[str, str]:
        return reference.most_probable(network, question.targets or None, question.given).assignment

    def evidence_probability(self, network: Network, question: Query, log: bool) -> float:
        found = reference.repeated_marginals(network, (), question.given)
        log_evidence = min(found.log_evidence, 0.0)  # Rounding can put certain evidence just above 1.
        if log:
            return log_evidence
        if underflows(log_evidence):
            raise OutOfReach(
                f"The evidence is possible, but its probability, about 1e{log_evidence / math.log(10):.0f}, "
                "is too small for a float. Ask for its logarithm with log=True."
            )
        return math.exp(log_evidence)

    def sample(self, network: Network, question: SampleQuestion) -> Drawn:
        if not question.given:
            return Drawn(reference.sample(network, question.rows, question.seed))
        try:
            kept = reference.rejection(network, question.given, question.rows, question.seed)
        except OutOfReach:
            return Drawn(reference.conditional_sample(network, question.given, question.rows, question.seed))
        return Drawn(kept.rows, proposals=kept.drawn)

    def fit(
        self, start: Network, question: DataQuestion, earlier: Sequence[Floats], weights: Floats | None
    ) -> Fitted:
        prior = pseudocounts(start, question.prior, question.weight)
        if question.task == "em":
            known = reference.add_counts(prior, earlier)
            found = reference.em(start, question.data, question.steps, known, CONVERGED, weights)
            return Fitted(found.network, found.steps, found.converged)
        counts = reference.add_counts(reference.counts(start, question.data, weights), earlier)
        return Fitted(reference.estimate(start, reference.add_counts(counts, prior)), counts=counts)


REFERENCE_SOLVER = ReferenceSolver()


@dataclass(frozen=True)
class LibrarySolver:
    """A library's own answers, unjudged."""

    backend: Backend
    limits: Limits | None

    def posterior(self, network: Network, question: Query) -> Floats:
        return np.asarray(self._query(network, [possible(network, question)])[0], dtype=float)

    def fractions(self, network: Network, question: Query) -> tuple[Array, Any]:
        raise InputError("Only the reference answers in fractions.")

    def posteriors(self, network: Network, cases: Codes, targets: Sequence[str]) -> Batch:
        ruled_out = impossible_cases(network, cases)
        questions = []
        for given in network.decode(cases[~ruled_out]):
            if free := tuple([name for name in targets if name not in given]):
                questions.append(Query("marginal", free, given))
        positions = [network.position(name) for name in targets]
        sizes = [network.sizes[i] for i in positions]
        observed = np.repeat(cases[:, positions], sizes, axis=1)
        states = np.concatenate([np.arange(size) for size in sizes])
        values: Floats = (observed == states).astype(float, order="C")  # An observed target is certain.
        values[ruled_out] = np.nan
        if questions:
            values[(observed < 0) & ~ruled_out[:, None]] = np.concatenate(self._query(network, questions))
        return Batch(values, ruled_out)

    def most_probable(self, network: Network, question: Query) -> dict[str, str]:
        (answer,) = self._query(network, [possible(network, question)])
        names = question.targets or [name for name in network.names if name not in question.given]
        if not all(name in answer for name in names):
            raise BackendError(
                f"{self.backend.label} did not give a state for every variable that was asked for."
            )
        return {name: answer[name] for name in names}

    def evidence_probability(self, network: Network, question: Query, log: bool) -> float:
        if is_impossible(network, question):
            return -math.inf if log else 0.0
        probability = float(self._query(network, [question])[0])
        if not probability >= sys.float_info.min:
            raise BackendError(
                f"{self.backend.label} gave {probability} for evidence that is not known to be impossible. "
                "If the probability is too small for a float, ask the reference, with log=True."
            )
        return math.log(probability) if log else probability

    def sample(self, network: Network, question: SampleQuestion) -> Drawn:
        if question.given:  # On impossible evidence, a library's sampler would never return.
            possible(network, Query("evidence", given=question.given))
        elif self.backend.engines("sample"):
            question = replace(question, task="sample")
        engine = engine_for(self.backend, question.task, network)
        if engine.weights_rows and "_weight" in network:
            raise InputError(
                "The weights go in the column _weight, which is a variable here. Rename the variable."
            )
        (answer,) = ask(self.backend, engine, network, [question], self.limits)
        if engine.is_markov_chain:
            message = f"The rows from {self.backend.label} are one Gibbs chain, so they are not independent."
            warnings.warn(message, ApproximateWarning, stacklevel=USERS_FRAME - 1)
        try:
            if engine.weights_rows:
                return Drawn(*weighted_rows(network, answer))
            return Drawn(drawn_rows(network, answer))
        except Malformed as error:
            raise BackendError(f"The sample from {self.backend.label} is not valid: {error}.") from error

    def fit(
        self, start: Network, question: DataQuestion, earlier: Sequence[Floats], weights: Floats | None
    ) -> Fitted:
        if earlier or (question.task == "em" and question.prior != "none"):
            raise InputError("Only the reference offers --update, --continue, and EM with a prior.")
        if weights is not None:
            raise InputError(
                "Only the reference learns from weighted rows, and the data has the column _weight."
            )
        label, gaps = self.backend.label, question.data < 0
        engine = engine_for(self.backend, question.task, start)
        if engine.drops_incomplete_rows and (gaps & ~gaps.all(axis=0)).any():
            raise InputError(
                f"{label} would drop every incomplete row. Use the reference, or --missing drop or available."
            )
        # An engine is built on a whole network, though it learns from the data alone.
        if not start.has_tables:
            start = reference.estimate(start, [np.ones(shape) for shape in start.shapes])
        (answer,) = ask(self.backend, engine, start, [question], self.limits)
        try:
            return Fitted(start.with_tables(returned_tables(start, answer)))
        except (Malformed, InputError) as error:
            asked, problem = TASKS[question.task].describe(question), str(error).rstrip(".")
            raise BackendError(f"The tables from {label} for {asked} are not valid: {problem}.") from error

    def _query(self, network: Network, questions: Sequence[Query]) -> list[Any]:
        """The answers to queries of one task."""
        if refusal := why_only_the_reference(questions[0]):
            raise InputError(refusal)
        engine = engine_for(self.backend, questions[0].task, network)
        questions = with_sample_sizes(network, engine, questions)
        if why := why_inexact(network, questions[0], engine):
            message = f"{self.backend.label}/{engine.name} is approximate. {why}"
            warnings.warn(message, ApproximateWarning, stacklevel=USERS_FRAME)
        return ask(self.backend, engine, network, questions, self.limits)
