"""Judging a model's tables as a fit to some data, and naming the estimator that gives them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from bncheck import reference, tabular
from bncheck.api.verification.verified import Verified, source_name
from bncheck.errors import InputError, counted, listing
from bncheck.model.diff import entry_label
from bncheck.model.network import Codes, Floats, Network
from bncheck.results.result import Json, Result, WorstCase
from bncheck.tabular.sheets import Source
from bncheck.tasks.common import estimators, rules
from bncheck.tasks.common.estimators import Estimator, Tally
from bncheck.tasks.common.judgement import Judgement
from bncheck.tasks.common.questions import SHOWN
from bncheck.tasks.common.rounding import Rounding, rounding_of, unrounded
from bncheck.tasks.common.unseen import unseen_rows

KNOWN_CLOSELY = 1e-3
"""A weight that the tables fix to within this share of itself is given with no range."""


@dataclass(frozen=True, eq=False)
class _Counting:
    """One way to count the data."""

    missing: str
    """Its name in the report: `none` when no cell is missing, `available` or `drop`."""
    words: str
    counts: list[Floats]


@dataclass(frozen=True, eq=False)
class _Fit:
    estimator: Estimator
    counting: _Counting
    rounding: Rounding
    alike: Sequence[Estimator] = ()
    """Other estimators that explain the tables as well."""


def verify(network: Network, data: Source, tolerance: float | None) -> Verified:
    table = tabular.read(data, network)
    if not len(table.codes):
        raise InputError("The table of data has no rows.")
    countings, roundings = _countings(network, table), _roundings(network, tolerance)
    fit = _explanation(network, countings, roundings)
    if fit:
        judgement = _judge_explained(network, fit)
    else:
        fit = _nearest(network, countings, roundings[-1])
        judgement = _judge_unexplained(network, fit, table, countings[0])
    result = Result(
        model=network.name,
        backend=source_name(data, "data"),
        task="mle" if fit.estimator.prior == "none" else "bayes",
        verdict=judgement.verdict,
        reason=judgement.reason,
        error=judgement.error,
        questions=1,
        judged_by="counting",
    )
    if result.failed:
        worst = WorstCase(asked=judgement.asked, expected=judgement.expected, got=judgement.got, question={})
        result = replace(result, worst=worst, failures={judgement.kind: 1})
    return Verified([result], list(table.notes), _to_json(fit, explains=result.accepted))


def _countings(network: Network, table: tabular.Cases) -> list[_Counting]:
    """With missing cells, a tool counts each table's available cases or drops the incomplete rows."""
    complete = (table.codes >= 0).all(axis=1)
    counts = reference.counts(network, table.codes, table.weights)
    rows = counted(len(table.codes), "row" if table.weights is None else "weighted row")
    if complete.all():
        return [_Counting("none", rows, counts)]
    found = [_Counting("available", f"{rows}, counting each table's available cases", counts)]
    if complete.any():
        weights = None if table.weights is None else table.weights[complete]
        words = f"{rows}, dropping the {(~complete).sum():,} with missing cells"
        found.append(_Counting("drop", words, reference.counts(network, table.codes[complete], weights)))
    return found


def _roundings(network: Network, tolerance: float | None) -> list[Rounding]:
    """The slack to try, the tightest first. Exact estimates from round counts look rounded too."""
    exact = unrounded(network)
    if tolerance is not None:
        return [
            exact,
            Rounding(f"the tolerance of {tolerance:g}", [each + tolerance for each in exact.slack]),
        ]
    shown = rounding_of(network)
    return [exact, shown] if shown else [exact]


def _explanation(network: Network, countings: list[_Counting], roundings: list[Rounding]) -> _Fit | None:
    for rounding in roundings:
        for counting in countings:
            found = estimators.explaining(network, Tally(counting.counts), rounding.slack)
            if found:
                return _Fit(found[0], counting, rounding, alike=found[1:])
    return None


def _nearest(network: Network, countings: list[_Counting], rounding: Rounding) -> _Fit:
    fits = [_Fit(estimators.nearest(network, each.counts), each, rounding) for each in countings]
    return min(fits, key=lambda fit: sum(float(error.sum()) for error in _errors(network, fit)))


def _estimates(network: Network, fit: _Fit) -> list[Floats]:
    """The estimator's tables, with the network's own rows where it has no estimate."""
    counts = fit.estimator.counts(network, fit.counting.counts)
    return [
        np.where(count.any(axis=-1, keepdims=True), ours.table, theirs.table)
        for count, ours, theirs in zip(counts, reference.estimate(network, counts), network, strict=True)
    ]


def _errors(network: Network, fit: _Fit) -> list[Floats]:
    return [np.abs(v.table - estimate) for v, estimate in zip(network, _estimates(network, fit), strict=True)]


def _judge_explained(network: Network, fit: _Fit) -> Judgement:
    estimator, counts = fit.estimator, fit.counting.counts
    closely = f", to {fit.rounding.words}" if fit.rounding.words else ""
    sentences = [f"The tables are what {estimator.name} gives from {fit.counting.words}{closely}."]
    if estimator.weights and estimator.weights[1] - estimator.weights[0] > KNOWN_CLOSELY * estimator.weight:
        sentences.append("Any weight from {:.4g} to {:.4g} would do.".format(*estimator.weights))
    if fit.alike:
        sentences.append(f"These data cannot tell that from {listing(each.name for each in fit.alike)}.")
    unseen, doubt = unseen_rows(network, counts), _why_inconclusive(network, fit)
    if unseen and estimator.prior == "none":
        sentences.append(f"Not judged: {unseen}.")
    elif unseen and not doubt:
        if _misses(network, fit):
            return _worst_row(network, fit)
        sentences.append(f"The prior alone gives {unseen}.")
    error = max(float(each.max()) for each in _errors(network, fit))
    return Judgement("inconclusive" if doubt else "pass", " ".join([*sentences, doubt]).strip(), error=error)


def _why_inconclusive(network: Network, fit: _Fit) -> str:
    counts = fit.counting.counts
    if uncounted := [name for name, count in zip(network.names, counts, strict=True) if not count.any()]:
        return f"No row has all that these tables need, so they were not checked: {listing(uncounted)}."
    if fit.rounding.too_coarse:
        return "So few decimals are too coarse to confirm a fit. Save more, or give a tolerance."
    free = sum(int(count.any(axis=-1).sum()) * (count.shape[-1] - 1) for count in counts)
    if fit.estimator.weights and free == 1:
        return "But the tables have one free number, and some weight explains almost any."
    return ""


def _judge_unexplained(network: Network, fit: _Fit, table: tabular.Cases, available: _Counting) -> Judgement:
    """Wrong, unless filling in the missing cells could have led to these tables."""
    uncertain = [_uncertain(network, i, table.codes, table.weights) for i in range(len(network))]
    affected = [name for name, rows in zip(network.names, uncertain, strict=True) if rows.any()]
    if not affected:
        return _worst_row(network, fit)
    possible = estimators.explaining(network, Tally(available.counts, uncertain), fit.rounding.slack)
    if not possible:
        return _worst_row(network, fit).after("No way of filling in the missing cells explains the tables.")
    reason = (
        "Neither counting the available cases nor dropping incomplete rows gives the tables. EM or imputation "
        f"with {possible[0].name} could, and that cannot be confirmed. These tables have missing cells, and "
        f"were held only to the range that those leave open: {listing(affected)}."
    )
    if len(affected) < len(network):
        reason += " The others are right."
    return Judgement("inconclusive", reason)


def _uncertain(network: Network, position: int, codes: Codes, weights: Floats | None) -> Floats:
    """For each row of a table, how much data with a missing cell in the family could belong to it."""
    family = codes[:, list(network.families[position])]
    incomplete = (family < 0).any(axis=1)
    parents, inverse = np.unique(family[incomplete, :-1], axis=0, return_inverse=True)
    amounts = np.bincount(inverse.ravel(), None if weights is None else weights[incomplete])
    found = np.zeros(network.shapes[position][:-1])
    for states, amount in zip(parents.tolist(), amounts, strict=True):
        found[tuple(slice(None) if state < 0 else state for state in states)] += amount
    return found


def _misses(network: Network, fit: _Fit) -> dict[int, tuple[float, int]]:
    """For each table that the estimator does not give, its largest error and the index of its worst entry."""
    misses = {}
    for i, estimate in enumerate(_estimates(network, fit)):
        error, index = rules.worst_miss(network.variables[i].table, estimate, fit.rounding.slack[i])
        if index is not None:
            misses[i] = error, index
    return misses


def _worst_row(network: Network, fit: _Fit) -> Judgement:
    estimates, misses = _estimates(network, fit), _misses(network, fit)
    if not misses:
        return Judgement("inconclusive", "The tables are uniform, so they show no trace of any data.")
    i = max(misses, key=lambda i: misses[i])
    variable = network.variables[i]
    cell = tuple(int(code) for code in np.unravel_index(misses[i][1], variable.table.shape))
    asked = entry_label(network, variable, cell)
    miss = rules.mismatch(asked, expected=estimates[i][cell], got=variable.table[cell], bound=0, probe="")
    right, given = rules.apart(miss.expected, miss.got)
    row_counts = listing(f"{count:g}" for count in fit.counting.counts[i][cell[:-1]])
    reason = (
        f"The tables are no fit to these data. The nearest estimator is {fit.estimator.name}, from "
        f"{fit.counting.words}. It differs in {len(misses)} of {counted(len(network), 'table')} "
        f"({listing((network.names[each] for each in misses), SHOWN)}). The worst row has the counts {row_counts}, "
        f"so {asked} should be {right}, but the model has {given}."
    )
    return replace(miss, reason=reason)


def _to_json(fit: _Fit, *, explains: bool) -> Json:
    return {
        "explains": explains,
        "name": fit.estimator.name,
        "prior": fit.estimator.prior,
        "weight": fit.estimator.weight,
        "weights": list(fit.estimator.weights or ()),
        "missing": fit.counting.missing,
        "rounding": fit.rounding.words,
        "alike": [{"prior": each.prior, "weight": each.weight} for each in fit.alike],
    }
