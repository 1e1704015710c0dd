"""Telling a row of totals from the cases above it."""

import math
import re
from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bncheck.errors import listing
from bncheck.model.matching import candidates, fold, number
from bncheck.model.network import Floats
from bncheck.tabular.cells import LISTED_ROWS, as_floats
from bncheck.tabular.sheets import Sheet

LABEL_COLUMNS = 3
"""The label of a row of totals is looked for in this many columns at the left."""
LEAST_TERMS = 3
"""A number is often the sum of fewer by chance, as in the cases 1, 2 and 3."""
SURE_TERMS = 10
"""A last row whose sums have this many terms in all is no coincidence, if it has several or is labelled."""
MARGIN_LABEL = "all"
"""What pandas calls a row of totals. It may be a case too, so it counts only beside a sum."""
ROUNDED_SUM = 1e-3
"""The share by which a sum of numbers that are not whole may miss, since each was rounded when it was saved."""
FIRST_ROWS = 1000
"""A larger number in these rows shows that a cell is no sum, which mostly saves reading its whole column."""
# Such as "Total:", "Grand total", "North Total", "Total (n=40)" and "**Sum**".
_LABEL = re.compile(r"\W*((.* )?(sub-?)?totals?( .*)?|sum)\W*")
# Such as "12", "1,024.5", "40%" and "=SUM(B2:B9)"; or a dash, or nothing.
_FIGURE = re.compile(r"[\W\d]*|=.*")


def set_aside(sheet: Sheet, states: Collection[str] = ()) -> Sheet:
    """The sheet without its rows of totals, and with a note on them. A label among `states` is no total.

    Such a row has a label like `Total`, and otherwise only figures; or it is the last, and holds the sums of
    its columns. A row that may also be a case stays, and the note says so. A DataFrame must lose no row, so
    one with totals is refused.
    """
    frame = sheet.frame
    sure, doubtful = _labelled_totals(sheet, states)
    terms: list[int] = []
    if len(frame) and not (sure[-1] or doubtful[-1]):
        terms = _terms_of_last_row(Sheet(frame[~sure]) if sure.any() else sheet, states)
    if terms and _are_surely_sums(frame.iloc[-1], terms, states):
        sure[-1] = True
    if not sheet.origin:
        _refuse_totals(sheet, sure, states)
    notes = []
    if sure.any():
        notes.append(f"Rows of totals were skipped: {listing(frame.index[sure], LISTED_ROWS)}.")
        frame = _without(frame, sure, sheet.is_text)
    if doubtful.any():
        rows = listing(sheet.frame.index[doubtful], LISTED_ROWS)
        notes.append(f"These rows are labelled like totals, and were read as cases: {rows}.")
    if terms and not sure[-1]:
        notes.append(f"Row {frame.index[-1]} holds the sums of the rows above it, and was read as a case.")
    return replace(sheet, frame=frame, notes=(*sheet.notes, *notes)) if notes else sheet


def _refuse_totals(sheet: Sheet, in_columns: NDArray[np.bool_], states: Collection[str]) -> None:
    """A DataFrame may also have the label in its index."""
    totals = in_columns.copy()
    labelled = np.flatnonzero(_has_label(sheet.frame.index.to_series(), states))
    if len(labelled):
        totals[labelled[_only_figures(sheet.frame.iloc[labelled])]] = True
    if totals.any():
        rows = listing(sheet.frame.index[totals], LISTED_ROWS)
        raise sheet.error(
            f"These rows look like totals: {rows}. Drop them; if they are cases, relabel or move them."
        )


def _labelled_totals(sheet: Sheet, states: Collection[str]) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """The rows that look like totals: those whose label is in no other row, and the others."""
    frame = sheet.frame
    sure, doubtful = np.zeros(len(frame), bool), np.zeros(len(frame), bool)
    for position, column in enumerate(sheet.series[:LABEL_COLUMNS]):
        labelled = _has_label(column, states)
        if labelled.any():
            totals = labelled.copy()
            totals[labelled] = _only_figures(frame.iloc[labelled, np.arange(len(frame.columns)) != position])
            repeated = column.duplicated(keep=False).to_numpy()
            sure |= totals & ~repeated
            doubtful |= totals & repeated
    return sure, doubtful


def _has_label(column: "pd.Series[Any]", states: Collection[str]) -> NDArray[np.bool_]:
    if isinstance(column.dtype, pd.CategoricalDtype):
        values = column.dtype.categories.tolist()
    elif pd.api.types.is_numeric_dtype(column):
        values = []
    else:
        values = column.tolist()
    texts = {value for value in values if isinstance(value, str)}
    labels = [text for text in texts if _LABEL.fullmatch(fold(text))]
    if not labels:
        return np.zeros(len(column), bool)
    folded_states = {fold(state) for state in states}
    return column.isin([label for label in labels if fold(label) not in folded_states]).to_numpy()


def _only_figures(rows: pd.DataFrame) -> list[bool]:
    cells = rows.astype(object).where(rows.notna(), "").to_numpy().tolist()
    return [all(_FIGURE.fullmatch(str(cell)) for cell in row) for row in cells]


def _terms_of_last_row(sheet: Sheet, states: Collection[str]) -> list[int]:
    """How many numbers each sum in the last row adds up, if the row has only sums and at most one label."""
    if len(sheet.frame) <= LEAST_TERMS:
        return []
    terms, has_label = [], False
    for position in reversed(range(len(sheet.series))):  # From the right, which mostly ends before the ids.
        column = sheet.series[position]
        cell = column.array[-1]
        if not pd.api.types.is_scalar(cell):
            return []
        if pd.isna(cell) or not str(cell).strip():
            continue
        in_column = _terms_of_last_cell(column) if _is_number(cell) else None
        if in_column is not None:
            terms.append(in_column)
        elif position < LABEL_COLUMNS and not has_label and _ends_in_a_label(column, states):
            has_label = True
        else:
            return []
    return [count for count in terms if count]


def _terms_of_last_cell(column: "pd.Series[Any]") -> int | None:
    """How many numbers the last cell adds up, or None if it is no sum. Those that prove nothing count as 0."""
    total, above = float(as_floats(column.iloc[-1:])[0]), column.iloc[:-1]
    first = _summands(above.iloc[:FIRST_ROWS])
    if not math.isfinite(total) or (first.min() >= 0 and first.max() > total):
        return None
    numbers = _summands(above)
    slack = ROUNDED_SUM * abs(total) if (numbers % 1).any() else 0
    if abs(numbers.sum() - total) > slack:
        return None
    if numbers.min() < 0:  # Numbers of both signs often sum to a value like their own.
        return 0
    terms = int((np.sort(numbers).cumsum() > slack).sum())  # The smallest may be lost in the slack.
    return terms if terms >= LEAST_TERMS else 0


def _summands(column: "pd.Series[Any]") -> Floats:
    """A cell that is no finite number adds nothing, as text does in a spreadsheet."""
    return np.nan_to_num(as_floats(column), posinf=0, neginf=0)


def _ends_in_a_label(column: "pd.Series[Any]", states: Collection[str]) -> bool:
    """Whether the last cell is a name for its row, such as `All` or the next id."""
    cell = column.array[-1]
    return not candidates(cell, tuple(states)) and not column.iloc[:-1].isin([cell]).any()


def _are_surely_sums(row: "pd.Series[Any]", terms: list[int], states: Collection[str]) -> bool:
    """One sum alone proves little: a case may well have half of all the weight."""
    choices = tuple(states)
    if sum(terms) < SURE_TERMS or all(candidates(cell, choices) for cell in row if _is_number(cell)):
        return False
    return len(terms) > 1 or any(fold(str(cell)) == MARGIN_LABEL for cell in row)


def _is_number(cell: object) -> bool:
    return number(str(cell)) is not None


def _without(frame: pd.DataFrame, rows: NDArray[np.bool_], is_text: bool) -> pd.DataFrame:
    """A text file's columns are categorical, and must not keep the totals as categories."""
    kept = frame[~rows]
    if not is_text:
        return kept
    return pd.concat([column.cat.remove_unused_categories() for _, column in kept.items()], axis=1)
