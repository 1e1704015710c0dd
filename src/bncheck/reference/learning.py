"""Tables from data: counts, priors, the E step, and the probability of complete rows."""

import functools
import math
from collections.abc import Iterator, Sequence

import numpy as np

from bncheck.errors import ImpossibleEvidence, InputError, unknown
from bncheck.model.network import Codes, Floats, Network
from bncheck.reference import batches
from bncheck.reference.arithmetic import Convert, log, without_underflow
from bncheck.reference.evidence import cells, state_range
from bncheck.reference.factors import CASE, Factor, restrict

CHUNK_ROWS = 2**17
"""Few enough rows that a family's columns stay in the processor's cache."""
CHUNK_CODES = 2**26
"""Bounds the copy of a chunk when the network has many variables."""
FEW_ROWS = 8192
"""Below this many rows, no way of counting repays its overhead against `bincount`."""
FEW_CELLS = 10
"""Up to this many cells, one comparison for each is faster than `bincount`."""
PAIRED_CELLS = 64
"""Up to this many cells, a table of every pair of them is still small."""
PRIORS = ("k2", "bdeu", "dirichlet", "tables")


def counts(network: Network, data: Codes, weights: Floats | None = None) -> list[Floats]:
    """For each variable, how many rows fall in each cell. A row counts where it has the whole family.

    With `weights`, each row counts as that many.
    """
    low, _ = state_range(network, data)
    incomplete = [[v for v in family if low[v] < 0] for family in network.families]
    totals = [np.zeros(shape) for shape in network.shapes]
    for span, rows in _chunks(data):
        for v, total in enumerate(totals):
            index = cells([rows[:, u] for u in network.families[v]], total.shape)
            counted = rows[:, incomplete[v]].min(axis=1) >= 0 if incomplete[v] else slice(None)
            if weights is None:
                total += _histogram(index[counted], total.size).reshape(total.shape)
            else:
                total += np.bincount(index[counted], weights[span][counted], total.size).reshape(total.shape)
    return totals


def _histogram(index: Codes, size: int) -> Codes:
    """`bincount` is slow for each entry, so a small table is counted cell by cell, or two rows at once."""
    if size > PAIRED_CELLS or len(index) < FEW_ROWS:
        return np.bincount(index, minlength=size)
    if size <= FEW_CELLS:
        return np.array([np.count_nonzero(index == cell) for cell in range(size)])
    half = len(index) // 2
    first, second, odd_row = index[:half], index[half : 2 * half], index[2 * half :]
    pairs = np.bincount(first.astype(np.int16) * size + second, minlength=size * size).reshape(size, size)
    found: Codes = pairs.sum(axis=0) + pairs.sum(axis=1) + np.bincount(odd_row, minlength=size)
    return found


def prior_counts(network: Network, prior: str, weight: float = 1.0) -> list[Floats]:
    """The pseudocounts of a Dirichlet prior.

    `k2` has 1 in every cell and `dirichlet` has `weight`. `bdeu` spreads `weight` over each table.
    `tables` gives each row `weight`, spread as the network's own tables are.
    """
    if prior not in PRIORS:
        raise unknown("prior", prior, PRIORS)
    if not 0 <= weight < math.inf:
        raise InputError(f"The weight of a prior is a finite number, not negative; {weight} is not.")
    if prior == "tables":
        return [weight * v.table for v in network]
    return [np.full(shape, pseudocount(shape, prior, weight)) for shape in network.shapes]


def pseudocount(shape: tuple[int, ...], prior: str, weight: float) -> float:
    """What the prior `k2`, `bdeu` or `dirichlet` puts in each cell of a table."""
    if prior == "bdeu":
        return weight / math.prod(shape)
    return 1.0 if prior == "k2" else float(weight)


def add_counts(*parts: Sequence[Floats]) -> list[Floats]:
    """The sum, table by table. An empty part, such as no prior, adds nothing."""
    present = [part for part in parts if part]
    return [functools.reduce(np.add, tables) for tables in zip(*present, strict=True)]


def estimate(network: Network, counts: Sequence[Floats]) -> Network:
    """The network whose rows are the counts, normalised. A row with no count becomes uniform."""
    filled = (np.where(table.any(axis=-1, keepdims=True), table, 1.0) for table in counts)
    return network.with_tables(table / table.sum(axis=-1, keepdims=True) for table in filled)


def expected_counts(
    network: Network, data: Codes, weights: Floats | None = None
) -> tuple[list[Floats], float]:
    """The E step: the counts expected under the network's tables, and the data's log-likelihood.

    With `weights`, each row counts as that many.
    """

    def compute(convert: Convert) -> tuple[list[Floats], float]:
        totals = [np.zeros(shape) for shape in network.shapes]
        cell_numbers = [np.arange(total.size).reshape(total.shape) for total in totals]
        logs = []
        for chunk in batches.chunks(network, data, range(len(network)), convert, families=True):
            if chunk.log_evidence.min() == -np.inf:
                row = chunk.rows.start + chunk.log_evidence.argmin()
                raise ImpossibleEvidence(f"The row at index {row} has probability zero under the tables.")
            logs.append(_weighted(chunk.log_evidence, weights, chunk.rows).sum())
            for v, total in enumerate(totals):
                # Slicing the cells' numbers as the table was sliced tells which cell each belief is for.
                index = restrict(Factor(network.families[v], cell_numbers[v], 0), chunk.known)
                belief = chunk.beliefs[v].values
                belief = np.broadcast_to(belief, (*belief.shape[:-1], len(chunk.log_evidence)))
                belief = _weighted(belief, weights, chunk.rows)
                shares = belief if CASE in index.scope else belief.sum(axis=-1)
                total += np.bincount(index.values.ravel(), shares.ravel(), total.size).reshape(total.shape)
        return totals, math.fsum(logs)

    return without_underflow(compute)


def _weighted(values: Floats, weights: Floats | None, rows: slice) -> Floats:
    """Values whose last axis runs over these rows, times the rows' weights."""
    if weights is None:
        return values
    with np.errstate(under="ignore"):  # Wider numbers would not help, since the counts are float64.
        return values * weights[rows]


def log_probability(network: Network, rows: Codes) -> Floats:
    """The natural logarithm of the probability of each complete row."""
    low, _ = state_range(network, rows)
    if len(rows) and low.min() < 0:
        name = network.names[low.argmin()]
        raise InputError(f"The rows must be complete, but {name!r} is missing in some.", name)
    tables = [np.frexp(v.table.ravel()) for v in network]
    logs = np.empty(len(rows))
    for span, chunk in _chunks(rows):
        # A sum of logarithms would lose a little with each variable; a scaled product does not.
        product = np.ones(len(chunk))
        exponent = np.zeros(len(chunk), np.int64)
        for v, (mantissas, exponents) in enumerate(tables):
            index = cells([chunk[:, u] for u in network.families[v]], network.shapes[v])
            product, shift = np.frexp(product * mantissas.take(index))
            exponent += shift + exponents.take(index)
        logs[span] = log(product, exponent)
    return logs


def _chunks(data: Codes) -> Iterator[tuple[slice, Codes]]:
    """The rows, a bounded number at a time, with contiguous columns."""
    length = min(CHUNK_ROWS, CHUNK_CODES // data.shape[1])
    for start in range(0, len(data), length):
        span = slice(start, start + length)
        chunk = data[span]
        if not data.flags.f_contiguous:
            chunk = np.asfortranarray(chunk)
        yield span, chunk
