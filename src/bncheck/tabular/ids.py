"""What tells one row of a table from another: its columns of ids, and its index."""

import re
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from bncheck.model import naming
from bncheck.model.matching import fold, number
from bncheck.model.network import Network
from bncheck.tabular.numerals import as_text
from bncheck.tabular.sheets import Sheet

_SAVED_INDEX = re.compile(r"column 1|unnamed: 0")
"""What bncheck and pandas call a first column that has no name."""
_INDEX_NAMES = ("", "index", "row")
_ID_NAME = re.compile(r"(?i:(.*[ _.-])?id|case)|.*[a-z](ID|Id)")
_IN_PLAIN_FORM = r"[1-9][0-9]*|[^0-9].*"


@dataclass(frozen=True, eq=False)
class Column:
    """A column that is no variable, or a level of the index. An index with no name has an empty label."""

    label: str
    cells: "pd.Series[Any]"
    is_id: bool
    """Whether it is meant to identify rows. Any other column may do so too."""

    @property
    def is_index(self) -> bool:
        return fold(self.label) in _INDEX_NAMES

    @property
    def is_id_or_index(self) -> bool:
        return self.is_id or self.is_index

    @property
    def name(self) -> str:
        """What it is known by in both tables, so that `patient_id` is `PatientID`."""
        return "" if self.is_index else re.sub("[ _.-]", "", fold(self.label))

    @cached_property
    def ids(self) -> "pd.Index[Any]":
        """The cells as text, in a form that survives saving: `100.0`, `0100` and `1e+02` are `100`."""
        texts = as_text(self.cells).str.removesuffix(" 00:00:00")
        may_differ = ~texts.str.fullmatch(_IN_PLAIN_FORM).to_numpy(bool)
        plain = texts.to_numpy(object)
        plain[may_differ] = [_plain(text) for text in plain[may_differ]]
        ids: pd.Index[Any] = pd.Index(plain, dtype=object)
        return ids

    @cached_property
    def merely_counts(self) -> bool:
        """Whether it is the index that a new table gets in pandas or R, which says nothing about the cases."""
        if not self.is_index:
            return False
        numberings = (range(first, first + len(self.ids)) for first in (0, 1))
        return any(self.ids.tolist() == list(map(str, numbering)) for numbering in numberings)

    @cached_property
    def is_mostly_distinct(self) -> bool:
        """The id of a site, a fold or a model is not."""
        return 2 * self.ids.nunique() > len(self.ids)


def is_saved_index(label: Hashable) -> bool:
    return bool(_SAVED_INDEX.fullmatch(fold(str(label))))


def columns(sheet: Sheet, network: Network) -> list[Column]:
    """Everything in the table that could identify its rows."""
    found = [*map(_from_column, sheet.series), *_from_index(sheet)]
    return [column for column in found if not naming.variables_called(network, column.label)]


def together(parts: Sequence[Column]) -> "pd.Index[Any]":
    """Each row's ids in all of the columns."""
    if len(parts) == 1:
        return parts[0].ids
    return pd.Index(list(zip(*(part.ids for part in parts), strict=True)), tupleize_cols=False)


def described(parts: Sequence[Column]) -> str:
    """The columns, for a message."""
    return " and ".join(repr(part.label) if part.label else "index" for part in parts)


def _from_column(cells: "pd.Series[Any]") -> Column:
    label = "" if is_saved_index(cells.name) else str(cells.name)
    return Column(label, cells, is_id=bool(_ID_NAME.fullmatch(label.strip())))


def _from_index(sheet: Sheet) -> Iterator[Column]:
    index = sheet.own_index
    if index is not None:
        for level, name in enumerate(index.names):
            label = "" if name is None else str(name)
            yield Column(label, pd.Series(index.get_level_values(level)), is_id=True)


def _plain(text: str) -> str:
    value = number(text)
    if value is None or value != value.to_integral_value():
        return text
    return f"{value.to_integral_value():f}"
