"""Between a table with one column for each variable and rows of state codes."""

import difflib
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bncheck.errors import InputError, listing
from bncheck.model import naming
from bncheck.model.legend import legend_of
from bncheck.model.matching import candidates, fold, match_variable
from bncheck.model.network import Codes, Floats, Network, Variable
from bncheck.tabular import evidence, totals, weights
from bncheck.tabular.cells import LISTED_ROWS, UNOBSERVED_MARK, conversion_hint, may_mix_types
from bncheck.tabular.sheets import Sheet, Source, column_names, load

UNOBSERVED = ("", UNOBSERVED_MARK)
MISSING_WORDS = ("na", "n/a", "#n/a", "<na>", "nan", "null", "*")
_ID_COLUMN = re.compile(r"(.*[ _.-])?id|case|row|index|name|label|date|notes?|comments?")
_OUTCOME_COLUMN = re.compile(
    r"(.*[ _.-])?pred(icted|ictions?)?([ _.-].*)?|actual|outcome|result|truth|y_true"
)
"""Such a column holds a variable's states without being evidence."""
# How alike a column's label and a variable's name are, on difflib's scale from 0 to 1.
_CLOSE_LIKENESS = 0.8
_LOOSE_LIKENESS = 0.5
_CACHED_DTYPES = 4096  # pandas is slow to make one, and many variables have the same states.


@dataclass(frozen=True, eq=False)
class Cases:
    """A user's cases, one in each row."""

    codes: Codes
    extra: pd.DataFrame
    """The columns that are no variable, indexed by `rows`."""
    rows: "pd.Index[Any]"
    """A file's row numbers as a spreadsheet shows them, or a DataFrame's own index."""
    absent: tuple[str, ...]
    """The variables that have no column."""
    notes: tuple[str, ...]
    """Sentences that tell the user what was skipped, carried along or assumed."""
    weights: Floats | None = None
    """How many rows each row counts as, if the table has the column `_weight`. It is in `extra` too."""


@dataclass
class _Readings:
    """How cells that name no state were read."""

    missing_words: set[str] = field(default_factory=set)
    measured: set[str] = field(default_factory=set)
    """The variables that had a measurement."""


def read(source: Source, network: Network) -> Cases:
    """Cases or data from a CSV, TSV, xlsx, Parquet or .evid file or a DataFrame. Missing cells are unobserved."""
    return from_sheet(load_cases(source, network), network)


def load_cases(source: Source, network: Network, other_columns: tuple[str, ...] = ()) -> Sheet:
    """A table with a case in each row, without its rows of totals."""
    if not isinstance(source, pd.DataFrame) and Path(source).suffix.lower() == evidence.SUFFIX:
        return evidence.load(Path(source), network)
    values = naming.cell_values(network)
    return totals.set_aside(load(source, (*naming.headings(network), *other_columns), values=values), values)


def from_sheet(sheet: Sheet, network: Network) -> Cases:
    sheet = _with_own_names(sheet, network)
    weights_at = weights.position(sheet, network.names)
    columns = sheet.columns(network.names, lambda label: match_variable(network, label), skip=weights_at)
    absent = tuple(name for name in network.names if name not in columns)
    for name in sheet.frame.index.names:
        if name is not None and not set(naming.variables_called(network, name)).isdisjoint(absent):
            raise sheet.error(f"The variable {name!r} is in the index, not a column. Call reset_index().")
    extra = _extra_columns(sheet, network, columns.values(), absent)
    codes, readings = _encode(sheet, network, columns)
    return Cases(
        codes=codes,
        extra=_as_text(extra) if sheet.origin else extra,
        rows=sheet.frame.index,
        absent=absent,
        notes=_notes(sheet, extra, codes, readings),
        weights=None if weights_at is None else weights.read(sheet, weights_at),
    )


def to_frame(network: Network, codes: Codes) -> pd.DataFrame:
    """A categorical column for each variable. The columns may share memory with `codes`."""
    columns = {
        v.name: pd.Categorical.from_codes(column, dtype=_dtype(v.states), validate=False)
        for v, column in zip(network, np.asfortranarray(codes).T, strict=True)
    }
    return pd.DataFrame(columns, copy=False)


def _extra_columns(
    sheet: Sheet, network: Network, matched: Collection[int], absent: Sequence[str]
) -> pd.DataFrame:
    """The columns at other positions than `matched`, unless they look like a mistake."""
    positions = sorted(set(range(len(sheet.frame.columns))) - set(matched))
    if not positions:
        return pd.DataFrame(index=sheet.frame.index)
    extra = sheet.frame.iloc[:, positions]
    for label, column in extra.items():
        _refuse_near_miss(sheet, str(label), column, network, absent)
    if not matched:
        raise sheet.error(
            f"No column is a variable of {network.name}. The columns are {column_names(extra)}; "
            f"the variables are {listing(network.names)}."
        )
    return extra


def _notes(sheet: Sheet, extra: pd.DataFrame, codes: Codes, readings: _Readings) -> tuple[str, ...]:
    notes = list(sheet.notes)
    unused = [repr(str(label)) for label in extra.columns if not weights.is_label(label)]
    if unused:
        notes.append(f"Columns that are no variable are carried along: {listing(unused)}.")
    if readings.missing_words:
        words = listing(map(repr, sorted(readings.missing_words)))
        notes.append(f"Cells that say {words} were read as unobserved.")
    if readings.measured:
        names = listing(sorted(readings.measured))
        notes.append(f"Numbers were read as measurements, and put into the model's intervals: {names}.")
    if sheet.origin:
        without_evidence = sheet.frame.index[codes.max(axis=1) < 0]
        if len(without_evidence):
            rows = listing(without_evidence, LISTED_ROWS)
            notes.append(f"Rows that observe no variable are cases with no evidence: {rows}.")
    return tuple(notes)


def _as_text(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.astype(object).where(frame.notna(), "").astype(str)


@lru_cache(maxsize=_CACHED_DTYPES)
def _dtype(states: tuple[str, ...]) -> pd.CategoricalDtype:
    return pd.CategoricalDtype(list(states))


def distinct(column: "pd.Series[Any]") -> tuple[Codes, list[Any]]:
    """Each cell's index among the column's distinct values (-1 for a missing one), and those values."""
    cells = column.array
    if isinstance(cells, pd.Categorical):
        return cells.codes, cells.categories.to_numpy(object).tolist()
    if may_mix_types(column):
        cells = column.map(str, na_action="ignore").array
    indices, values = cells.factorize()
    return indices, values.tolist()


def _encode(sheet: Sheet, network: Network, columns: dict[str, int]) -> tuple[Codes, _Readings]:
    """The state codes of every case."""
    codes = np.full((len(sheet.frame), len(network)), -1, dtype=network.code_type, order="F")
    readings = _Readings()
    for name, position in columns.items():
        encoded = _encode_column(sheet, sheet.series[position], network[name], network.code_type, readings)
        codes[:, network.index[name]] = encoded
    return codes, readings


def _encode_column(
    sheet: Sheet, column: "pd.Series[Any]", variable: Variable, dtype: np.dtype[Any], readings: _Readings
) -> Codes:
    """The column as state codes. What was assumed on the way is added to `readings`."""
    indices, values = distinct(column)
    if tuple(values) == variable.states:
        return indices
    code_of = {state: code for code, state in enumerate(variable.states)}
    lookup = [code_of.get(value, -1) for value in values]
    if -1 in lookup:
        used = pd.unique(indices)  # In order of appearance, so an error names the first bad row.
        used = used[used >= 0]
        measured = naming.plainly_measured(variable, values)
        if (measured[used] >= 0).any():
            readings.measured.add(variable.name)
            lookup = measured.tolist()
        for index in used[measured[used] < 0].tolist():
            try:
                lookup[index] = code_of.get(_state(variable, str(values[index]), readings), -1)
            except InputError as error:
                row = column.index[int(np.argmax(indices == index))]
                hint = conversion_hint(str(values[index]), variable.states) if sheet.is_text else ""
                raise sheet.error(f"{error}{hint}", f"row {row}", f"column {column.name!r}") from None
    lookup.append(-1)  # For a missing cell, whose index is -1.
    return np.array(lookup, dtype=dtype).take(indices)


def _state(variable: Variable, text: str, readings: _Readings) -> str:
    """The state that a cell stands for, which is empty if it is unobserved."""
    measured = naming.measured_state(variable, text)
    if measured:
        readings.measured.add(variable.name)
        return measured
    if naming.states_called(variable, text) or not says_missing(text):
        return naming.named_state(variable, text)
    if fold(text) in MISSING_WORDS:
        readings.missing_words.add(text.strip())
    return ""


def says_missing(text: str) -> bool:
    return fold(text) in UNOBSERVED + MISSING_WORDS


def _refuse_near_miss(
    sheet: Sheet, label: str, column: "pd.Series[Any]", network: Network, absent: Sequence[str]
) -> None:
    """Refuse a column that looks meant for a variable with no column: ignoring it would drop evidence.

    A close name is enough. A looser likeness counts when the cells are that variable's states too, and
    the label does not say why.
    """
    typed = fold(label)
    if weights.is_label(label) or _ID_COLUMN.fullmatch(typed):
        return
    titles = {fold(legend_of(network[name]).title): name for name in absent if legend_of(network[name]).title}
    names = titles | {fold(name): name for name in absent}
    close = difflib.get_close_matches(typed, names, cutoff=_CLOSE_LIKENESS)
    loose = [word for word in re.split(r"[\W_]+", typed) if word in names]
    loose += difflib.get_close_matches(typed, names, cutoff=_LOOSE_LIKENESS)
    for near in close or loose:
        variable = network[names[near]]
        if close or (_holds_states(column, variable) and not _OUTCOME_COLUMN.fullmatch(typed)):
            meant = variable.name if near == fold(variable.name) else legend_of(variable).title
            raise sheet.error(
                f"The column {label!r} is no variable of {network.name}. Did you mean {meant!r}? "
                "Correct its name, or give it a clearly different one to carry it along."
            )


def _holds_states(column: "pd.Series[Any]", variable: Variable) -> bool:
    _, cells = distinct(column)
    values = [value for value in cells if not says_missing(str(value))]
    return bool(values) and all(naming.states_called(variable, str(value)) for value in values)


def _with_own_names(sheet: Sheet, network: Network) -> Sheet:
    """The sheet with names for display names in its header, except where the name heads a column already."""
    if not naming.has_display_names(network):
        return sheet
    labels = sheet.frame.columns.tolist()
    present = {name for label in labels for name in candidates(label, network.names)}
    for position, label in enumerate(labels):
        if not present.issuperset(naming.variables_called(network, label)):
            try:
                labels[position] = naming.own_name(network, str(label))
            except InputError as error:
                raise sheet.error(str(error), f"column {position + 1}") from None
    return replace(sheet, frame=sheet.frame.set_axis(labels, axis=1))
