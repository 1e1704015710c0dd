"""Pairing a table of predictions with the table of their cases, so that each case has exactly one."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bncheck.errors import counted, listing
from bncheck.model.network import Network
from bncheck.tabular import ids
from bncheck.tabular.cells import LISTED_ROWS
from bncheck.tabular.ids import Column
from bncheck.tabular.sheets import Sheet

Order = NDArray[np.intp]


@dataclass(frozen=True, eq=False)
class Pairing:
    order: Order
    """The position of each prediction's case."""
    note: str
    labels: Sequence[str] = ()
    """The predictions' columns that it went by."""


@dataclass(frozen=True, eq=False)
class _Key:
    """Columns that hold the same ids in the predictions (ours) and in the cases (theirs)."""

    our_columns: Sequence[Column]
    their_columns: Sequence[Column]

    @cached_property
    def ours(self) -> "pd.Index[Any]":
        return ids.together(self.our_columns)

    @cached_property
    def theirs(self) -> "pd.Index[Any]":
        return ids.together(self.their_columns)

    @property
    def words(self) -> str:
        ours, theirs = ids.described(self.our_columns), ids.described(self.their_columns)
        return f"their {ours}" if ours == theirs else f"their {ours} and the cases' {theirs}"


def pair(predictions: Sheet, cases: Sheet, network: Network) -> Pairing:
    """By the first key that tells the cases apart, or else in order. No key before it may disagree."""
    ours, theirs = ids.columns(predictions, network), ids.columns(cases, network)
    repeating = []
    for key in _keys(ours, theirs):
        if key.theirs.is_unique:
            pairing = _by_key(predictions, key)
            break
        repeating.append(key)
    else:
        pairing = _in_order(predictions, cases)
        _refuse_two_ways(predictions, ours, theirs)
    for key in repeating:
        _require_agreement(predictions, key, pairing.order)
    return pairing


def _keys(ours: Sequence[Column], theirs: Sequence[Column]) -> Iterator[_Key]:
    """The shared columns that are named like ids, then all shared columns, then any other ids."""
    by_name = {column.name: column for column in theirs if not column.is_index}
    shared = [(column, by_name[column.name]) for column in ours if column.name in by_name]
    named = [(one, other) for one, other in shared if one.is_id or other.is_id]
    if named:
        yield _Key(*zip(*named, strict=True))
    related = [(one, other) for one, other in shared if (one, other) in named or _found(one, other).any()]
    if related:
        yield _Key(*zip(*related, strict=True))
    yield from _other_ids(ours, theirs)


def _other_ids(ours: Sequence[Column], theirs: Sequence[Column]) -> list[_Key]:
    """Ids that the tables name differently, and then indexes. Those with the most in common come first."""
    our_ids = [column for column in ours if column.is_id_or_index]
    their_ids = [column for column in theirs if column.is_id_or_index]
    pairs = [pair for pair in itertools.product(our_ids, their_ids) if _are_the_same_ids(*pair)]

    def likeness(pair: tuple[Column, Column]) -> tuple[bool, int, bool]:
        one, other = pair
        are_named = not (one.is_index or other.is_index)
        return are_named, int(_found(one, other).sum()), one.name == other.name

    return [_Key([one], [other]) for one, other in sorted(pairs, key=likeness, reverse=True)]


def _are_the_same_ids(ours: Column, theirs: Column) -> bool:
    if ours.merely_counts:
        return False
    found, same_name = _found(ours, theirs), ours.name == theirs.name
    if not all(each.isdigit() for each in ours.ids[found]):
        return True
    # Whole numbers can meet by chance, as a fold's number meets a patient's and any of them a row's.
    if not (same_name or (ours.is_mostly_distinct and theirs.is_mostly_distinct)):
        return False
    if theirs.merely_counts:
        return bool(found[ours.ids != ""].all())
    return same_name or bool(found.any())


def _found(ours: Column, theirs: Column) -> NDArray[np.bool_]:
    """The predictions whose id some case has."""
    return ours.ids.isin(theirs.ids) & (ours.ids != "")


def _by_key(predictions: Sheet, key: _Key) -> Pairing:
    order = key.theirs.get_indexer(key.ours)
    faults = {
        "Cases with no prediction": key.theirs[~key.theirs.isin(key.ours)],
        "Predictions with no case": key.ours[order < 0],
        "Repeated in the predictions": key.ours[key.ours.duplicated()],
    }
    sentences = [f"{fault}: {_listed(found)}." for fault, found in faults.items() if len(found)]
    if sentences:
        raise predictions.error(
            f"By {key.words}, the predictions do not match the cases one to one. {' '.join(sentences)} "
            "Give each case one prediction. To pair the rows in order, remove the ids."
        )
    note = f"Predictions were paired with cases by {key.words}."
    return Pairing(order, note, labels=[column.label for column in key.our_columns])


def _in_order(predictions: Sheet, cases: Sheet) -> Pairing:
    if len(predictions.frame) != len(cases.frame):
        raise predictions.error(
            f"The table has {counted(len(predictions.frame), 'row')} of predictions for "
            f"{counted(len(cases.frame), 'case')}. A file's empty rows are skipped, so give such rows an id."
        )
    note = "Predictions were paired with cases in order, since no id in both tables tells the cases apart."
    return Pairing(np.arange(len(cases.frame)), note)


def _refuse_two_ways(predictions: Sheet, ours: Sequence[Column], theirs: Sequence[Column]) -> None:
    numberings = [column for column in ours if column.merely_counts]
    their_ids = [column for column in theirs if column.is_id_or_index]
    for one, other in itertools.product(numberings, their_ids):
        if _found(one, other).all() and not one.ids.equals(other.ids):
            raise predictions.error(
                "The predictions are numbered in order, and the cases have the same numbers in another order, "
                "so they could be paired in two ways. Give both tables a column 'id', or join them into one."
            )


def _require_agreement(predictions: Sheet, key: _Key, order: Order) -> None:
    rows = predictions.frame.index[key.ours != key.theirs[order]]
    if len(rows):
        repeated = key.theirs[key.theirs.duplicated()]
        raise predictions.error(
            f"By {key.words}, these rows are not for the cases that they would be paired with: "
            f"{listing(rows, LISTED_ROWS)}. Repeated in the cases, and so of no use in pairing: "
            f"{_listed(repeated)}. Give each case an id of its own in both tables."
        )


def _listed(found: "pd.Index[Any]") -> str:
    return listing(map(repr, found.unique()), LISTED_ROWS)
