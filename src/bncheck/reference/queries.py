"""The questions that the reference answers, by either algorithm."""

import itertools
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from bncheck.errors import InputError, unknown
from bncheck.model.network import Codes, Floats, Network
from bncheck.reference import batches, enumeration
from bncheck.reference.arithmetic import (
    MAX_PRODUCTS,
    Array,
    Convert,
    Table,
    afford,
    afford_fractions,
    fractions,
    log,
    normalised,
    tables_of,
    without_underflow,
)
from bncheck.reference.elimination import eliminate, inputs, trace
from bncheck.reference.evidence import impossible, known_given, known_states, likelihoods, state_range
from bncheck.reference.factors import aligned, maximise
from bncheck.reference.planning import ancestral, order
from bncheck.reference.pruning import pruned, unpruned

METHODS = ("auto", "enumeration", "elimination")
ELIMINATION_MICROSECONDS = 60
"""What elimination takes for each variable of a small network, on the enumerator's scale."""
PRUNING_CASES = 8
"""Fewer cases than this seldom repay the search for states that never occur."""


@dataclass(frozen=True, eq=False)
class Posteriors:
    values: Floats
    """Cases x states of the targets, end to end. A row of NaN where the evidence is impossible."""
    log_evidence: Floats
    method: str


@dataclass(frozen=True, eq=False)
class Joint:
    table: Floats
    """One axis for each target. NaN if the evidence is impossible."""
    log_evidence: float
    method: str


@dataclass(frozen=True)
class Explanation:
    assignment: dict[str, str]
    log_joint: float
    """The log of P(assignment, evidence)."""
    log_evidence: float
    method: str


class _Query(NamedTuple):
    """A query for one case, checked, with variables and states by position."""

    targets: list[int]
    known: dict[int, int]
    likelihoods: dict[int, Floats]
    involved: list[int]
    """The targets, and every variable with evidence of either kind."""

    @property
    def free(self) -> list[int]:
        """The targets whose state is not known."""
        return [v for v in self.targets if v not in self.known]


def posteriors(
    network: Network, cases: Codes, targets: Sequence[str] | None = None, *, method: str = "auto"
) -> Posteriors:
    """The marginal posterior of each target (by default, every variable) in each case."""
    chosen = range(len(network)) if targets is None else [network.position(name) for name in targets]
    method = choose_method(network, len(cases), method)
    state_range(network, cases)  # Refuses codes that are not states.
    sizes = [network.sizes[v] for v in chosen]
    values = np.zeros((sum(sizes), len(cases)))
    log_evidence = np.empty(len(cases))
    by_target = [(v, values[span]) for v, span in zip(chosen, end_to_end(sizes), strict=True)]

    def by_enumeration(convert: Convert) -> None:
        tables = _tables(network, (), method, convert)
        for row, case in enumerate(cases):
            known = known_states(network, case)
            weights = enumeration.weights(tables, network.sizes, known)
            log_evidence[row] = log(enumeration.marginal(weights, ()))
            for v, posterior in by_target:
                if v in known:
                    posterior[:, row] = np.arange(len(posterior)) == known[v]
                else:
                    posterior[:, row] = normalised(enumeration.marginal(weights, [v]), [0])

    def by_elimination(convert: Convert) -> None:
        smaller = pruned(network) if len(cases) >= PRUNING_CASES else unpruned(network)
        codes, ruled_out = smaller.recode(cases)
        for chunk in batches.chunks(smaller.network, codes, chosen, convert):
            log_evidence[chunk.rows] = chunk.log_evidence
            for v, posterior in by_target:
                states = smaller.kept_states[v]
                kept = states if len(states) < len(posterior) else slice(None)  # A slice is far quicker.
                if v in chunk.known:
                    posterior[kept, chunk.rows] = np.arange(len(states))[:, None] == chunk.known[v]
                else:
                    posterior[kept, chunk.rows] = chunk.beliefs[v].values
        log_evidence[ruled_out] = -np.inf

    without_underflow(by_enumeration if method == "enumeration" else by_elimination)
    values[:, log_evidence == -np.inf] = np.nan
    return Posteriors(values.T, log_evidence, method)


def joint(
    network: Network,
    targets: Sequence[str],
    given: Mapping[str, str],
    likelihood: Mapping[str, Sequence[float]] | None = None,
    *,
    method: str = "auto",
) -> Joint:
    """The joint posterior of the targets. Likelihood weights count in the evidence as they are given."""
    query = _query(network, targets, given, likelihood)
    method = choose_method(network, 1, method)
    # Elimination relies on entries of at most 1.
    peaks = {v: weights.max(initial=1, keepdims=True) for v, weights in query.likelihoods.items()}

    def compute(convert: Convert) -> Joint:
        tables = _tables(network, query.involved, method, convert)
        tables += [((v,), convert(weights) / convert(peaks[v])) for v, weights in query.likelihoods.items()]
        table, exponent = _unnormalised(network, tables, query, method)
        logs = [log(np.asarray(table.sum()), exponent), *map(np.log, peaks.values())]
        log_evidence = math.fsum(term.item() for term in logs)
        return Joint(normalised(table, range(table.ndim)), log_evidence, method)

    return without_underflow(compute)


def exact(
    network: Network,
    targets: Sequence[str],
    given: Mapping[str, str],
    likelihood: Mapping[str, Sequence[float]] | None = None,
) -> tuple[Array, Fraction]:
    """The joint posterior of the targets and P(evidence), in fractions.

    Each table entry is read as its shortest decimal, and each row is rescaled to sum to exactly 1.
    """
    query = _query(network, targets, given, likelihood)
    method = choose_method(network, 1, "auto")

    def convert(table: Floats) -> Array:
        rows = fractions(table)
        return np.asarray(rows / rows.sum(axis=-1, keepdims=True))

    tables = _tables(network, query.involved, method, convert)
    tables += [((v,), fractions(weights)) for v, weights in query.likelihoods.items()]
    cliques = order([set(scope) - query.known.keys() for scope, _ in tables], network.sizes)
    outcomes = math.prod(network.sizes[v] for v in query.targets)
    products = outcomes + sum(clique.entries for clique in cliques)
    afford_fractions(tables, min(products, MAX_PRODUCTS))
    table, _ = _unnormalised(network, tables, query, method)
    total = Fraction(table.sum())
    if not total:
        raise impossible(given)
    return np.asarray(table / total), total


def most_probable(
    network: Network, targets: Sequence[str] | None, given: Mapping[str, str], *, method: str = "auto"
) -> Explanation:
    """The most probable joint state of the targets, or of every unobserved variable.

    Raises ImpossibleEvidence, since no assignment is better than another then.
    """
    if targets is None:
        targets = [name for name in network.names if name not in given]
    query = _query(network, targets, given)
    evidence = possible_evidence(network, given, method)
    find_best = _best_by_enumeration if evidence.method == "enumeration" else _best_by_elimination

    def compute(convert: Convert) -> tuple[dict[int, int], Floats]:
        return find_best(network, _tables(network, query.involved, evidence.method, convert), query)

    best, log_joint = without_underflow(compute)
    codes = query.known | best
    assignment = {network.names[v]: network.variables[v].states[codes[v]] for v in query.targets}
    return Explanation(
        assignment, log_joint=log_joint.item(), log_evidence=evidence.log_evidence, method=evidence.method
    )


def _best_by_enumeration(
    network: Network, tables: Sequence[Table], query: _Query
) -> tuple[dict[int, int], Floats]:
    """The best states of the free targets, and the log of their probability with the evidence."""
    table = enumeration.marginal(enumeration.weights(tables, network.sizes, query.known), query.free)
    codes = map(int, np.unravel_index(table.argmax(), table.shape))
    return dict(zip(query.free, codes, strict=True)), log(np.asarray(table.max()))


def _best_by_elimination(
    network: Network, tables: Sequence[Table], query: _Query
) -> tuple[dict[int, int], Floats]:
    """The same, by summing out the other variables and then maximising out the targets."""
    summed = eliminate(inputs(tables, query.known), network.sizes, set(query.free), finish=False)
    maximised = eliminate(summed.rest, network.sizes, combine=maximise)
    picks = trace(maximised, lambda weights: weights.argmax(axis=0))
    log_joint = log(maximised.result.values, summed.exponent + maximised.exponent)
    return {v: picks[v].item() for v in query.free}, log_joint


def possible_evidence(network: Network, given: Mapping[str, str], method: str = "auto") -> Joint:
    """P(evidence), as the joint of no target. Raises ImpossibleEvidence if it is zero."""
    evidence = joint(network, (), given, method=method)
    if evidence.log_evidence == -math.inf:
        raise impossible(given)
    return evidence


def choose_method(network: Network, cases: int, method: str) -> str:
    """The method that was asked for, or for `auto` the faster one on this many cases."""
    if method not in METHODS:
        raise unknown("method", method, METHODS)
    if method != "auto":
        return method
    quick = enumeration.microseconds(network, cases) <= ELIMINATION_MICROSECONDS * len(network)
    return "enumeration" if quick else "elimination"


def end_to_end(sizes: Iterable[int]) -> list[slice]:
    """Where each of several posteriors of these sizes lies when they are joined end to end."""
    ends = itertools.accumulate(sizes, initial=0)
    return [slice(start, end) for start, end in itertools.pairwise(ends)]


def _query(
    network: Network,
    targets: Sequence[str],
    given: Mapping[str, str],
    likelihood: Mapping[str, Sequence[float]] | None = None,
) -> _Query:
    positions = [network.position(name) for name in targets]
    if len(set(positions)) < len(positions):
        raise InputError("A variable is named twice among the targets.")
    known = known_given(network, given)
    weights = likelihoods(network, likelihood)
    involved = [*positions, *map(network.position, given), *weights]
    return _Query(positions, known, weights, involved)


def _tables(network: Network, involved: Iterable[int], method: str, convert: Convert) -> list[Table]:
    """The tables that a query involves. The enumerator takes no short cut, and gets them all."""
    if method == "enumeration":
        return tables_of(network, range(len(network)), convert)
    # If nothing is involved, a root's table stands in: it sums to 1, and sets the kind of number.
    variables = ancestral(network, involved) or [network.order[0]]
    return tables_of(network, variables, convert)


def _unnormalised(
    network: Network, tables: Sequence[Table], query: _Query, method: str
) -> tuple[Array, Array | int]:
    """P(targets, evidence), as a table and the exponent of a power of 2 to multiply it by."""
    shape = [network.sizes[v] for v in query.targets]
    dtype = tables[0][1].dtype
    enumeration.check_axes(len(shape))
    afford(entries=2 * math.prod(shape), products=0, dtype=dtype)  # The table, and its normalised copy.
    known, free = query.known, query.free
    table = np.zeros(shape, dtype)
    # A known target has probability zero in every state but its own.
    possible = table[..., *(known.get(v, slice(None)) for v in query.targets)]
    if method == "enumeration":
        possible[...] = enumeration.marginal(enumeration.weights(tables, network.sizes, known), free)
        return table, 0
    summed = eliminate(inputs(tables, known), network.sizes, set(free))
    possible[...] = aligned(summed.result, free)
    return table, summed.exponent
