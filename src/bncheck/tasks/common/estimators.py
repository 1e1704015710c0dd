"""Which counting estimator gives a network's tables from some counts, and with which weight.

With a pseudocount `a` in each of a row's `r` cells, an entry is (n + a) / (N + r a). That it lies between two
numbers is a pair of linear bounds on `a`, so the weights that explain every entry form an interval.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bncheck import reference
from bncheck.model.network import Floats, Network
from bncheck.tasks.common.rules import FLOAT64_DIGITS

LEAST_NOTABLE_WEIGHT = 0.5
"""Where maximum likelihood fits, a prior is named beside it only if one of a usual weight fits too."""
TIED_DECIMALS = 6
"""Total errors that agree to this many decimals are a tie, which the plainer estimator wins."""


@dataclass(frozen=True)
class Estimator:
    prior: str
    """`none`, `k2`, `bdeu` or `dirichlet`, as `fit` takes them."""
    weight: float = 0.0
    weights: tuple[float, float] | None = None
    """The least and greatest weight that explain the tables, if the weight was found from them."""

    @property
    def name(self) -> str:
        names = {
            "none": "maximum likelihood",
            "k2": "the K2 prior",
            "bdeu": f"the BDeu prior of weight {self.weight:.10g}",
            "dirichlet": f"a count of {self.weight:.10g} in every cell",
        }
        return names[self.prior]

    def counts(self, network: Network, counts: Sequence[Floats]) -> list[Floats]:
        """The counts with the prior's added."""
        if self.prior == "none":
            return list(counts)
        return reference.add_counts(counts, reference.prior_counts(network, self.prior, self.weight))


MAXIMUM_LIKELIHOOD, K2 = Estimator("none"), Estimator("k2", 1.0)
WEIGHTED_PRIORS = ("bdeu", "dirichlet")


class Tally(NamedTuple):
    """What some data say of each table."""

    counts: Sequence[Floats]
    uncertain: Sequence[Floats] | None = None
    """For each table row, the incomplete data that may or may not have been counted in it."""


class _Cells(NamedTuple):
    """Every table entry whose row has any count, end to end."""

    entry: Floats
    slack: Floats
    counted: Floats
    total: Floats
    uncertain: Floats
    states: Floats
    size: Floats
    """The number of cells in the entry's table."""

    def pseudocount(self, prior: str) -> Floats:
        """For a weight of 1."""
        return 1 / self.size if prior == "bdeu" else np.ones(len(self.size))


def explaining(network: Network, tally: Tally, slack: Sequence[Floats]) -> list[Estimator]:
    """The estimators that give every entry to within its slack, the plainest first."""
    cells = _cells(network, tally, slack)
    ranges = {prior: _weights(cells, prior) for prior in WEIGHTED_PRIORS}
    least_count, most_count = ranges["dirichlet"]
    plain = [each for each in (MAXIMUM_LIKELIHOOD, K2) if least_count <= each.weight <= most_count]
    weighted = []
    for prior, (least, most) in ranges.items():
        repeats_mle = least == 0 and most < LEAST_NOTABLE_WEIGHT
        repeats_k2 = prior == "dirichlet" and K2 in plain
        # A weight with no upper bound gives uniform tables, in which the data have left no trace.
        if least <= most < math.inf and not (repeats_mle or repeats_k2):
            weighted.append(Estimator(prior, _shortest_between(least, most), (least, most)))
    return [*plain, *sorted(weighted, key=lambda each: len(repr(each.weight).strip("0.")))]


def nearest(network: Network, counts: Sequence[Floats]) -> Estimator:
    """The estimator with the least total error. Medians keep a few bad rows from moving its weight."""
    cells = _cells(network, Tally(counts), [np.zeros(shape) for shape in network.shapes])
    with np.errstate(divide="ignore", invalid="ignore"):
        pseudocounts = (cells.counted - cells.entry * cells.total) / (cells.states * cells.entry - 1)
    usable = np.isfinite(pseudocounts)
    candidates = [MAXIMUM_LIKELIHOOD, K2]
    for prior in WEIGHTED_PRIORS:
        weights = (pseudocounts / cells.pseudocount(prior))[usable]
        if len(weights) and np.median(weights) > 0:
            candidates.append(Estimator(prior, float(f"{np.median(weights):.10g}")))

    def error(estimator: Estimator) -> float:
        added = estimator.weight * cells.pseudocount(estimator.prior)
        estimates = (cells.counted + added) / (cells.total + cells.states * added)
        return round(float(np.abs(estimates - cells.entry).sum()), TIED_DECIMALS)

    return min(candidates, key=error)


def _cells(network: Network, tally: Tally, slack: Sequence[Floats]) -> _Cells:
    tables = []
    for i, (variable, count) in enumerate(zip(network, tally.counts, strict=True)):
        total = count.sum(axis=-1, keepdims=True)
        uncertain = 0.0 if tally.uncertain is None else tally.uncertain[i][..., None]
        fields = (variable.table, slack[i], count, total, uncertain, count.shape[-1], count.size)
        seen = np.broadcast_to(total > 0, count.shape)
        tables.append([np.broadcast_to(field, count.shape)[seen] for field in fields])
    return _Cells(*(np.concatenate(field, dtype=float) for field in zip(*tables, strict=True)))


def _weights(cells: _Cells, prior: str) -> tuple[float, float]:
    """The least and greatest weight that fit. If none does, the least is the greater."""
    low, high = cells.entry - cells.slack, cells.entry + cells.slack
    total = cells.total + cells.uncertain
    # Each pair of these says that factor * weight >= bound.
    factors = np.concatenate([1 - cells.states * low, cells.states * high - 1])
    factors *= np.tile(cells.pseudocount(prior), 2)
    bounds = np.concatenate([low * total - cells.counted - cells.uncertain, cells.counted - high * total])
    if (bounds[factors == 0] > 0).any():
        return math.inf, 0.0
    least = (bounds[factors > 0] / factors[factors > 0]).max(initial=0)
    most = (bounds[factors < 0] / factors[factors < 0]).min(initial=math.inf)
    return float(least), float(most)


def _shortest_between(least: float, most: float) -> float:
    """The number with the fewest digits in an interval, as a user would have chosen it."""
    middle = (least + most) / 2
    rounded = (float(f"{middle:.{digits}g}") for digits in range(1, FLOAT64_DIGITS + 1))
    return next(number for number in rounded if least <= number <= most)
