"""Elimination for many cases at once.

Small tables are dominated by Python's overhead, so the cases share one plan and an axis of each factor,
and evidence enters as a factor of zeros and ones. Large tables shrink when evidence is sliced out, so
the expensive end of the order, the core, runs for one case at a time.
"""

import itertools
from collections.abc import Iterator, Mapping, Sequence, Set
from typing import NamedTuple

import numpy as np

from bncheck.model.network import Codes, Floats, Network
from bncheck.reference.arithmetic import (
    MAX_ENTRIES,
    MAX_PRODUCTS,
    Array,
    Convert,
    expense,
    log,
    normalised,
    tables_of,
)
from bncheck.reference.elimination import Pass, backward, forward, inputs, made_from
from bncheck.reference.evidence import known_states, state_range
from bncheck.reference.factors import CASE, Factor, Known, aligned, measured, restrict, safe_floor
from bncheck.reference.kept_plan import KeptPlan
from bncheck.reference.planning import Clique, ancestral, order, schedule

CHUNK_ENTRIES = 2**25
"""The most float64 numbers in the factors of one chunk: 256 MiB."""
CHUNK_CASES = 1024
"""Enough cases to hide Python's overhead. More would only take memory."""
SAMPLED_CASES = 256
"""Enough cases to estimate what share of the variables is observed."""
OVERHEAD = 6000
"""The time of the calls that eliminate one variable for one case, in entries of a step's result."""
MERGED_ENTRIES = 2000
"""Up to this size, a product for all cases together is quicker than a step for each."""


class Chunk(NamedTuple):
    rows: slice
    known: Known
    """The variables that every case observes. They are sliced out of the beliefs."""
    log_evidence: Floats
    beliefs: dict[int, Factor]
    """For each target that is not known, or each family, the posterior. Its last axis is the case."""


def chunks(
    network: Network, cases: Codes, targets: Sequence[int], convert: Convert, *, families: bool = False
) -> Iterator[Chunk]:
    """The posteriors of the targets, or of their families, for a bounded number of cases at a time."""
    sizes = network.sizes
    constant, varying, observed = _evidence_pattern(network, cases)
    sliced = {*constant, *varying}
    relevant = ancestral(network, [*targets, *observed])
    tables = inputs(tables_of(network, relevant, convert), constant)
    dtype = convert(np.ones(1)).dtype

    # A belief is read from an input factor: a family's from its table, a variable's from its indicator.
    if families:
        indicated = sorted(set(observed) - sliced)
        factor_of = {v: i for i, v in enumerate(relevant)}
    else:
        indicated = sorted({*observed, *targets} - sliced)
        factor_of = {v: i for i, v in enumerate(indicated, start=len(tables))}
    wanted = {v: factor_of[v] for v in targets if v in factor_of}

    scopes = [set(table.scope) - sliced for table in tables] + [{v} for v in indicated]
    cliques = order(scopes, sizes, cases=len(cases))
    shared = _shared(cliques, sizes, cases)
    has_core = shared < len(cliques)
    plan = schedule(scopes, sizes, cliques[:shared], finish=not has_core, merged_entries=MERGED_ENTRIES)
    needed = made_from(plan, wanted.values())
    core = KeptPlan(plan.rest_scopes, sizes, cliques[shared:]) if has_core else None

    space, _ = expense(dtype)
    length = max(1, min(CHUNK_CASES, CHUNK_ENTRIES // (plan.entries * space)))
    for start in range(0, len(cases), length):
        rows = slice(start, start + length)
        columns = np.ascontiguousarray(cases[rows].T)
        known = {v: columns[v] for v in varying}
        factors = [restrict(table, known) for table in tables]
        factors += _indicators(indicated, sizes, columns, dtype)
        shared_pass = forward(factors, plan)
        if core:
            log_evidence, seeds = _case_by_case(core, cases[rows], shared_pass, needed)
        else:
            log_evidence, seeds = log(shared_pass.result.values, shared_pass.exponent), None
        derivatives = backward(shared_pass, needed, seeds)
        beliefs = {v: _belief(factors[i], derivatives.pop(i)) for v, i in wanted.items()}
        del shared_pass, seeds  # Frees their tables before the next chunk makes its own.
        yield Chunk(rows, {**constant, **known}, np.broadcast_to(log_evidence, columns.shape[1]), beliefs)


def _evidence_pattern(network: Network, cases: Codes) -> tuple[dict[int, int], list[int], list[int]]:
    """The states that all cases share, the other variables that all observe, and those that any observes."""
    low, high = state_range(network, cases)
    constant = known_states(network, np.where(low == high, low, -1))
    varying = [v for v in np.flatnonzero(low >= 0).tolist() if v not in constant]
    observed = np.flatnonzero(high >= 0).tolist()
    return constant, varying, observed


def _shared(cliques: Sequence[Clique], sizes: Sequence[int], cases: Codes) -> int:
    """How many of the cliques to eliminate for all cases together, for the least expected time."""
    if sum(clique.entries for clique in cliques) < OVERHEAD:
        return len(cliques)
    # With a case's evidence sliced out, a table of n entries keeps about n**unobserved of them.
    unobserved = (cases[:SAMPLED_CASES] < 0).mean()
    entries = np.array([min(clique.entries, MAX_PRODUCTS) for clique in cliques], float)

    # Slicing a variable cannot undo the fill of eliminating it, so a very large core takes on no fill.
    first_fill = next((i for i, clique in enumerate(cliques) if clique.fills), len(cliques))
    very_large = (entries**unobserved).sum() > OVERHEAD * (len(cliques) - first_fill)
    most = first_fill if very_large else len(cliques)

    results = entries / [sizes[clique.variable] for clique in cliques]
    cost_of_sharing = results - results**unobserved - OVERHEAD
    cost_of_sharing[entries > MAX_ENTRIES] = np.inf
    return int(np.cumsum([0, *cost_of_sharing[:most]]).argmin())


def _indicators(
    variables: Sequence[int], sizes: Sequence[int], columns: Codes, dtype: np.dtype[np.generic]
) -> list[Factor]:
    """For each variable and case, 1 in the states that the evidence allows and 0 in the others."""
    owners = [v for v in variables for _ in range(sizes[v])]
    states = [state for v in variables for state in range(sizes[v])]
    codes, narrow_type = columns[owners], np.min_scalar_type(-max(sizes))
    allowed = ((codes == np.array(states, narrow_type)[:, None]) | (codes < 0)).astype(dtype)
    spans = itertools.pairwise(itertools.accumulate((sizes[v] for v in variables), initial=0))
    return [
        Factor((v, CASE), allowed[start:end], 0) for v, (start, end) in zip(variables, spans, strict=True)
    ]


def _case_by_case(
    core: KeptPlan, cases: Codes, shared_pass: Pass, needed: Set[int]
) -> tuple[Floats, dict[int, Factor]]:
    """Finish a pass case by case: the log of each P(evidence), and the derivatives for its rest."""
    rest, numbers = shared_pass.rest, shared_pass.plan.rest
    scopes = [tuple(v for v in factor.scope if v != CASE) for factor in rest]
    seeds = {}
    for i, scope in enumerate(scopes):
        if numbers[i] in needed:
            shape = [len(cases), *(core.sizes[v] for v in scope)]
            seeds[i] = Factor((CASE, *scope), np.zeros(shape, rest[i].values.dtype), 0)
    variables = list(set().union(*scopes))
    totals, exponents = [], []
    for row, codes in enumerate(cases[:, variables].tolist()):
        known = {v: slice(code, code + 1) for v, code in zip(variables, codes, strict=True) if code >= 0}
        selection: dict[int, int | slice] = {**dict.fromkeys(variables, slice(None)), **known, CASE: row}
        factors = [Factor(scopes[i], _selected(each, selection), each.floor) for i, each in enumerate(rest)]
        case_pass = core.forward(factors, known)
        derivatives = backward(case_pass, made_from(case_pass.plan, seeds))
        for i, seed in seeds.items():
            _selected(seed, selection)[...] = aligned(derivatives.pop(i), scopes[i])
        totals.append(case_pass.result.values)
        exponents.append(case_pass.exponent)
    log_evidence = log(np.stack(totals), shared_pass.exponent + np.array(exponents))
    return log_evidence, {numbers[i]: measured(seed.scope, seed.values) for i, seed in seeds.items()}


def _selected(factor: Factor, selection: Mapping[int, int | slice]) -> Array:
    """A view of a factor's entries, given an index for the axis of each variable."""
    return factor.values[*map(selection.__getitem__, factor.scope), ...]


def _belief(factor: Factor, derivative: Factor) -> Factor:
    """The posterior over a factor's scope in each case."""
    scope = (*(v for v in factor.scope if v != CASE), CASE)
    safe_floor(factor.floor + derivative.floor, factor.values)  # Raises if the product could underflow.
    product = aligned(factor, scope) * aligned(derivative, scope)
    return Factor(scope, normalised(product, range(len(scope) - 1)), 0)
