"""How well a graph explains complete data. Only the table cells that the data fills are visited."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from bncheck.errors import InputError, unknown
from bncheck.model.network import Codes, Floats, Network
from bncheck.reference.evidence import cells, state_range
from bncheck.reference.learning import pseudocount

SCORES = ("log-likelihood", "max-log-likelihood", "bic", "k2", "bdeu")


class Family(NamedTuple):
    """What the data holds of one variable and its parents."""

    cells: Codes
    """The cells that occur, by their ascending positions in the flattened table."""
    counts: Codes
    row_counts: Codes
    """The count of each parent configuration that occurs."""
    row_of_cell: Codes
    """Each cell's position in `row_counts`."""


def score(network: Network, data: Codes, score: str, weight: float = 1.0) -> float:
    """A natural logarithm, of which more is better. States that the data lacks still count as states.

    `log-likelihood` is that of the network's own tables, and `max-log-likelihood` that of tables fitted to
    the data. `bic` takes ln(rows)/2 from the latter for each free parameter. `k2` and `bdeu` are log marginal
    likelihoods, with 1 in every cell or with `weight` spread over each table.
    """
    _check(network, data, score, weight)
    terms = []
    for variable, shape, family in zip(network, network.shapes, _families(network, data), strict=True):
        if score == "log-likelihood":
            terms.append(_log_likelihood(family, variable.table.take(family.cells)))
        elif score in ("k2", "bdeu"):
            terms.append(_log_marginal_likelihood(family, pseudocount(shape, score, weight), shape[-1]))
        else:
            terms.append(_log_likelihood(family, family.counts / family.row_counts[family.row_of_cell]))
    if score == "bic":
        terms.append(-math.log(len(data)) / 2 * network.parameters)
    return math.fsum(terms)


def _check(network: Network, data: Codes, score: str, weight: float) -> None:
    if score not in SCORES:
        raise unknown("score", score, SCORES)
    if score == "bdeu" and not 0 < weight < math.inf:
        raise InputError(f"BDeu's equivalent sample size is a finite number above 0; {weight} is not.")
    low, _ = state_range(network, data)
    if not len(data):
        raise InputError("A score needs at least one row of data.")
    if low.min() < 0:
        name = network.names[low.argmin()]
        raise InputError(f"A score needs complete rows, but {name!r} is missing in some.", name)


def _families(network: Network, data: Codes) -> Iterator[Family]:
    for members, shape in zip(network.families, network.shapes, strict=True):
        filled, counts = np.unique(cells([data[:, v] for v in members], shape), return_counts=True)
        _, starts, row_of_cell = np.unique(filled // shape[-1], return_index=True, return_inverse=True)
        yield Family(filled, counts, row_counts=np.add.reduceat(counts, starts), row_of_cell=row_of_cell)


def _log_likelihood(family: Family, probabilities: Floats) -> float:
    with np.errstate(divide="ignore"):
        return math.fsum(family.counts * np.log(probabilities))


def _log_marginal_likelihood(family: Family, prior: float, states: int) -> float:
    """The Dirichlet-multinomial formula, with `prior` in each cell. One with no count gives a factor of 1."""
    return _log_rising(prior, family.counts) - _log_rising(states * prior, family.row_counts)


def _log_rising(start: float, counts: Codes) -> float:
    """The sum, over the counts n, of ln(start (start + 1) ... (start + n - 1))."""
    return math.fsum(math.lgamma(start + count) - math.lgamma(start) for count in counts.tolist())
