"""What reading and writing agree on about cells."""

import math
import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from bncheck.model.matching import number
from bncheck.model.network import Floats

Row = list[str]

UNOBSERVED_MARK = "?"
LISTED_ROWS = 5
"""A note lists this many row numbers, and counts the rest."""

_FORMULA_START = re.compile(r"\s*[-+=@]")
# Signs with nothing to act on, such as + and +/-; or a number, such as -1e-5 and +5%.
_NO_FORMULA = re.compile(r"[-+=@/\s]+|[-+](\d+(\.\d*)?|\.\d+)([eE][-+]?\d+)?%?")
# An apostrophe here is taken for an escape, whichever program put it there.
_ESCAPED = re.compile(r"'+[-+=@\s]")
_DATE_OR_TIME = re.compile(r"\d{4}-\d\d-\d\d( .*)?|(\d+ days?, )?\d+:\d\d:\d\d")
_TYPED_LIKE_A_DATE = re.compile(r"\d ?[-/:] ?\d")  # Such as 08:00, 1/2 and 5-10.


def heading(label: object) -> str:
    """The text of a DataFrame's column label. A pair `(variable, state)` is `variable=state`."""
    parts = label if isinstance(label, tuple) else (label,)
    return "=".join(filter(None, map(str, parts)))


def escape(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula.

    Text that would not be read back as it is gets one too: white space alone, and what looks escaped.
    """
    text = text.replace("\r\n", "\n").replace("\r", "\n")  # A lone \r would end the row.
    is_formula = _FORMULA_START.match(text) and not _NO_FORMULA.fullmatch(text)
    return f"'{text}" if is_formula or text.isspace() or _ESCAPED.match(text) else text


def unescape(text: str) -> str:
    return text[1:] if _ESCAPED.match(text) else text


def conversion_hint(text: str, states: Iterable[str]) -> str:
    """A sentence to end an error with, if a spreadsheet may have made the text out of a state."""
    value = number(text)
    if value is not None:
        kind = "number"
        typed = [state for state in states if state.endswith("%") and number(state[:-1]) == value * 100]
    elif _DATE_OR_TIME.fullmatch(text):
        kind = "date or time"
        typed = [state for state in states if _TYPED_LIKE_A_DATE.search(state)]
    else:
        return ""
    if not typed:
        return ""
    return (
        f" A spreadsheet turns text such as {min(typed)!r} into a {kind}. "
        "Format the column as Text, and enter the states again."
    )


def as_floats(column: "pd.Series[Any]") -> Floats:
    """NaN stands for a cell that is no number."""
    if pd.api.types.is_any_real_numeric_dtype(column):
        return column.to_numpy(dtype=np.float64, na_value=math.nan)
    if may_mix_types(column):
        column = column.map(str)
    indices, cells = column.array.factorize(use_na_sentinel=False)
    numbers = (number(str(cell)) for cell in cells.tolist())
    floats: Floats = np.array([math.nan if each is None else float(each) for each in numbers]).take(indices)
    return floats


def may_mix_types(column: "pd.Series[Any]") -> bool:
    """Whether factorizing the column could merge values that read differently, such as True and 1."""
    return column.dtype == object and pd.api.types.infer_dtype(column) != "string"
