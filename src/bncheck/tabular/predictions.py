"""Wide tables of predictions: a case in each row, and a column of probabilities for each target's state."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from bncheck.errors import listing
from bncheck.model import naming
from bncheck.model.matching import candidates
from bncheck.model.network import Codes, Network
from bncheck.tabular import cases as case_tables
from bncheck.tabular import conditions, event_columns
from bncheck.tabular.event_columns import Event
from bncheck.tabular.ids import is_saved_index
from bncheck.tabular.numerals import Figures, as_text, read_figures
from bncheck.tabular.pairing import pair
from bncheck.tabular.sheets import Sheet, Source, column_names

Targets = tuple[str, ...]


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


def read_predictions(sheet: Sheet, network: Network, cases: Source | None) -> Predictions:
    """The predictions with their evidence, which stands beside them or in the table `cases`."""
    events = event_columns.events(sheet, network)
    if not events:
        variable = network.variables[-1]
        raise sheet.error(
            f"No column holds probabilities. Name each like {variable.name}={variable.states[0]} or "
            f"{variable.name}_{variable.states[0]}, or give the columns target, state, given and probability. "
            f"The columns are {column_names(sheet.frame)}."
        )
    targets = _targets(sheet, events)
    beside = replace(sheet, frame=conditions.without(sheet.frame, events))
    event_columns.refuse_unread(beside, network, {name for target in targets for name in target.names})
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
    pairing = pair(beside, sheet, network)
    is_unused = [not is_saved_index(label) and str(label) not in pairing.labels for label in beside.frame]
    ignored = conditions.ignored(beside.frame.loc[:, is_unused])
    notes = [pairing.note, *beside.notes, *ignored, *evidence.notes]
    return _Evidence(evidence.codes[pairing.order], evidence.conditions.iloc[pairing.order], notes)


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
