"""Wide tables of predictions: a case in each row, and a column of probabilities for each target's state."""

import re
from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bncheck.errors import InputError, listing, unknown
from bncheck.model import naming
from bncheck.model.items import parse_given
from bncheck.model.legend import legend_of
from bncheck.model.matching import candidates, fold
from bncheck.model.network import Codes, Network
from bncheck.tabular import cases as case_tables
from bncheck.tabular import conditions
from bncheck.tabular.numerals import Figures, as_text, read_figures
from bncheck.tabular.sheets import Sheet, Source, column_names

Event = dict[str, str]
Targets = tuple[str, ...]

_SAVED_INDEX = re.compile(r"column 1|unnamed: 0")
"""What bncheck and pandas call a first column that has no name."""
_ID = re.compile(r"(.*[ _.-])?id|case|row|index")
_WRAPPED = re.compile(r"(?:p|pr|prob)\s*\((.*)\)", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class PredictedTarget:
    """The columns that hold one posterior, or part of it."""

    names: Targets
    events: list[Event]
    positions: list[int]
    figures: Figures
    """A row for each case and a column for each event."""


@dataclass(frozen=True, eq=False)
class Predictions:
    sheet: Sheet
    targets: list[PredictedTarget]
    codes: Codes
    """Each case's evidence."""
    conditions: pd.DataFrame
    """The text in the columns `given`, `do` and `likelihood`, if there are any."""
    notes: list[str]

    def printed(self, case: int, position: int) -> str:
        return str(as_text(self.sheet.frame.iloc[[case], position]).iloc[0])


@dataclass(frozen=True, eq=False)
class _Evidence:
    codes: Codes
    conditions: pd.DataFrame
    notes: list[str]


def column_labels(network: Network) -> list[str]:
    """The usual names of columns of predictions, by which a file's header is found."""
    forms = ("{}={}", "{}_{}", "P({}={})")
    headings = [(name, v.states) for v in network for name in (v.name, legend_of(v).title) if name]
    return [form.format(name, state) for name, states in headings for state in states for form in forms]


def is_saved_index(label: Hashable) -> bool:
    return bool(_SAVED_INDEX.fullmatch(fold(str(label))))


def names_an_event(network: Network, label: str) -> bool:
    """Whether the label heads a column of predictions. A faulty one is left to `prediction_columns`."""
    try:
        return _event(network, label.strip()) is not None
    except InputError:
        return False


def prediction_columns(sheet: Sheet, network: Network) -> dict[int, Event]:
    """The event of each column that is named like `Target=state` or `Target_state`, by position."""
    found = {}
    for position, label in enumerate(sheet.frame.columns):
        try:
            event = _event(network, str(label).strip())
        except InputError as error:
            raise sheet.error(str(error), f"column {label!r}") from None
        if event:
            found[position] = event
    return found


def read_predictions(sheet: Sheet, network: Network, cases: Source | None) -> Predictions:
    """The predictions with their evidence, which stands beside them or in the table `cases`."""
    events = prediction_columns(sheet, network)
    if not events:
        variable = network.variables[-1]
        raise sheet.error(
            f"No column holds probabilities. Name each like {variable.name}={variable.states[0]} or "
            f"{variable.name}_{variable.states[0]}, or give the columns target, state, given and probability. "
            f"The columns are {column_names(sheet.frame)}."
        )
    targets = _targets(sheet, events)
    beside = replace(sheet, frame=conditions.without(sheet.frame, events))
    _refuse_unknown_states(beside, network, targets)
    predicted = targets[0].names[0]
    evidence = _evidence(beside, network, predicted)
    if cases is not None:
        if evidence is not None:
            raise sheet.error("The predictions have evidence beside them. Remove it, or leave out the cases.")
        evidence = _from_cases(beside, network, cases, predicted)
    if evidence is None:
        raise sheet.error(
            "The predictions have no evidence beside them. Name the table of their cases with --cases, or "
            "cases= in Python. For predictions with no evidence, add an empty column 'given'."
        )
    labels = _labels(sheet, network, targets, evidence.codes)
    codes, notes = evidence.codes.copy(), evidence.notes
    if labels:
        codes[:, [network.position(name) for name in labels]] = -1
        notes = [*notes, f"Predicted in every case, so read as a label, not as evidence: {listing(labels)}."]
    return Predictions(sheet, targets, codes, evidence.conditions, notes)


def _event(network: Network, label: str) -> Event | None:
    if label in naming.headings(network):
        return None
    wrapped = _WRAPPED.fullmatch(label)
    text = wrapped[1] if wrapped else label
    found = [
        {name: state}
        for gap in re.finditer("[_=]", text)
        for name in naming.variables_called(network, text[: gap.start()])
        for state in naming.states_called(network[name], text[gap.end() :])
    ]
    if len(found) > 1:
        meanings = listing(f"{name}={state}" for event in found for name, state in event.items())
        raise InputError(f"The name could mean any of {meanings}. Spell it so.")
    if found:
        return found[0]
    if "=" in text and naming.variables_called(network, text.partition("=")[0]):
        items = conditions.split_items(text)
        return parse_given(network, items, only_states=True)
    return None


def _targets(sheet: Sheet, events: dict[int, Event]) -> list[PredictedTarget]:
    groups: dict[Targets, list[int]] = {}
    seen: dict[frozenset[tuple[str, str]], int] = {}
    for position, event in events.items():
        first = seen.setdefault(frozenset(event.items()), position)
        if first != position:
            label = sheet.frame.columns[position]
            raise sheet.error(f"Two columns hold the probability {label!r}. Keep only one.")
        groups.setdefault(tuple(event), []).append(position)
    return [
        PredictedTarget(
            names=names,
            events=[events[position] for position in positions],
            positions=positions,
            figures=Figures.side_by_side([read_figures(sheet, position) for position in positions]),
        )
        for names, positions in groups.items()
    ]


def _refuse_unknown_states(beside: Sheet, network: Network, targets: list[PredictedTarget]) -> None:
    """Refuse `Target_other` when it holds probabilities: to ignore it would leave figures unjudged."""
    predicted = {name for target in targets for name in target.names}
    for position, label in enumerate(map(str, beside.frame.columns)):
        if naming.variables_called(network, label):
            continue
        for gap in re.finditer("_", label):
            for name in naming.variables_called(network, label[: gap.start()]):
                if _holds_probabilities(beside, position, whole_numbers=name in predicted):
                    error = unknown("state", label[gap.end() :], network[name].states, f" of {name}")
                    raise beside.error(str(error), f"column {label!r}")


def _holds_probabilities(sheet: Sheet, position: int, *, whole_numbers: bool) -> bool:
    try:
        figures = read_figures(sheet, position)
    except InputError:
        return False
    has_decimals = bool((figures.decimals > 0).any())
    in_range = not ((figures.values < 0) | (figures.values > 1)).any()
    return in_range and has_decimals and (whole_numbers or bool((figures.values % 1 > 0).any()))


def _evidence(sheet: Sheet, network: Network, predicted: str) -> _Evidence | None:
    """What a table says of each case, or None if it has no column for that."""
    names = tuple(name for name in conditions.COLUMNS if not candidates(name, network.names))
    columns = sheet.columns(names, lambda label: candidates(label, names)[0])
    texts = {name: as_text(sheet.frame.iloc[:, position]).to_numpy() for name, position in columns.items()}
    rest = conditions.without(sheet.frame, columns.values())
    rest = rest.loc[:, [not is_saved_index(label) for label in rest.columns]]
    is_variable = np.array([bool(naming.variables_called(network, label)) for label in rest.columns], bool)
    conditions.refuse_hidden_conditions(sheet, network, rest.loc[:, ~is_variable])
    if not is_variable.any():
        # With an empty column for a target, the reader of cases goes on to look for misspelt ones.
        rest = rest.assign(**{predicted: None})
    read = case_tables.from_sheet(replace(sheet, frame=rest), network)
    if not is_variable.any() and not columns:
        return None
    said = pd.DataFrame(texts, index=range(len(rest)))
    return _Evidence(read.codes, said, list(read.notes))


def _from_cases(beside: Sheet, network: Network, cases: Source, predicted: str) -> _Evidence:
    sheet = case_tables.load_cases(cases, network, conditions.COLUMNS)
    evidence = _evidence(sheet, network, predicted)
    if evidence is None:
        raise sheet.error(
            f"No column of the cases is a variable of {network.name}. They are {column_names(sheet.frame)}."
        )
    order = _pairing(beside, sheet, network)
    notes = [*beside.notes, *evidence.notes]
    return _Evidence(evidence.codes[order], evidence.conditions.iloc[order], notes)


def _pairing(predictions: Sheet, cases: Sheet, network: Network) -> NDArray[np.intp]:
    """The position of each prediction's case: by id where both tables have the same ids, else in order."""
    ours, theirs = _ids(predictions, network), _ids(cases, network)
    if ours is not None and theirs is not None and theirs.is_unique and ours.isin(theirs).all():
        order = theirs.get_indexer(ours)
        in_step = len(ours) == len(theirs) and (order == np.arange(len(order))).all()
        if in_step or not _merely_counts(ours):
            return order
        if len(ours) == len(theirs):
            raise predictions.error(
                "The predictions are numbered in order, and the cases have the same numbers in another order, "
                "so they could be paired in two ways. Put the two tables side by side in one."
            )
    if len(predictions.frame) != len(cases.frame):
        raise predictions.error(
            f"There are {len(predictions.frame):,} rows of predictions for {len(cases.frame):,} cases. "
            "A file's empty rows are skipped, so give such rows an id."
        )
    return np.arange(len(cases.frame))


def _ids(sheet: Sheet, network: Network) -> "pd.Index[Any] | None":
    """A column of ids, a saved index or a DataFrame's own index, as text."""
    labels = [str(label) for label in sheet.frame.columns]
    named = [i for i, label in enumerate(labels) if _ID.fullmatch(fold(label)) and label not in network]
    positions = named or [i for i, label in enumerate(labels) if is_saved_index(label)]
    if positions:
        return pd.Index(as_text(sheet.frame.iloc[:, positions[0]]))
    return None if sheet.origin else pd.Index(list(map(str, sheet.frame.index)))


def _merely_counts(ids: "pd.Index[Any]") -> bool:
    """Whether the ids are what a new table gets in pandas or R, which says nothing about the cases."""
    return any(ids.tolist() == list(map(str, range(first, first + len(ids)))) for first in (0, 1))


def _labels(sheet: Sheet, network: Network, targets: list[PredictedTarget], codes: Codes) -> list[str]:
    """The targets whose own column holds the true outcome. The prediction of an observed one repeats it."""
    labels: dict[str, None] = {}
    for target in targets:
        for name in target.names:
            observed = codes[:, network.position(name), None]
            other_state = observed != [network[name].code(event[name]) for event in target.events]
            expected = np.where(other_state, 0.0, 1.0)
            differs = ~np.isnan(target.figures.values) & ~np.isclose(target.figures.values, expected)
            if len(target.names) > 1:
                differs &= other_state
            if not (differs & (observed >= 0)).any():
                continue
            if (observed < 0).any():
                raise sheet.error(
                    f"{name} is predicted in cases that also observe it, so its column could be evidence or "
                    "a label. Remove that column, or empty those predictions."
                )
            labels[name] = None
    return list(labels)
