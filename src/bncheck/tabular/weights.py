"""The column that says how many rows each row of data counts as."""

import numpy as np

from bncheck.model.network import Floats
from bncheck.tabular.cells import as_floats
from bncheck.tabular.sheets import Sheet

WEIGHT_COLUMN = "_weight"


def is_label(label: object) -> bool:
    return str(label).strip().lower() == WEIGHT_COLUMN


def position(sheet: Sheet, names: tuple[str, ...]) -> int | None:
    """Where the column of weights is, if there is one. A variable of that name wins."""
    found = [i for i, label in enumerate(sheet.frame.columns.tolist()) if is_label(label)]
    if not found or any(map(is_label, names)):
        return None
    if len(found) > 1:
        raise sheet.error(f"Columns {found[0] + 1} and {found[1] + 1} are both {WEIGHT_COLUMN!r}.")
    return found[0]


def read(sheet: Sheet, position: int) -> Floats:
    column = sheet.frame.iloc[:, position]
    weights = as_floats(column)
    invalid = ~(np.isfinite(weights) & (weights >= 0))
    if invalid.any():
        first = int(invalid.argmax())
        raise sheet.error(
            f"A weight is a finite number, 0 or more, with no thousands separator; not {str(column.iloc[first])!r}.",
            f"row {column.index[first]}",
            f"column {column.name!r}",
        )
    return weights
