"""Telling a table's header from the titles, notes and cases around it."""

import itertools
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import NamedTuple

from bncheck.model.matching import candidates
from bncheck.tabular.cells import Row, unescape

HEADER_ROWS = 100
"""The header is looked for in this many rows at the top."""


class HeaderScore(NamedTuple):
    """How much a row looks like the header. Scores compare field by field."""

    sure_names: int = 0
    """The names of columns in the row, without those that could also be a cell's value."""
    has_name: bool = False
    distinct_cells: int = 0


@dataclass(frozen=True)
class ExpectedHeader:
    """A header with some of `names`, above cells that may hold `values`."""

    names: tuple[str, ...]
    values: Collection[str]

    def score(self, row: Row) -> HeaderScore:
        cells = {cell.strip() for cell in row} - {""}
        named = [cell for cell in cells if self.is_name(cell)]
        return HeaderScore(
            sure_names=sum(cell not in self.values for cell in named),
            has_name=bool(named),
            distinct_cells=len(cells),
        )

    def find(self, rows: Iterable[Row]) -> tuple[int, Row]:
        """The likeliest header among the rows at the top, after its position among them."""
        top = list(itertools.islice(rows, HEADER_ROWS)) or [[]]
        header = max(top, key=self.score)
        return top.index(header), header

    def best_score(self, rows: Iterable[Row]) -> HeaderScore:
        _, header = self.find(rows)
        return self.score(header)

    def is_name(self, cell: str) -> bool:
        return any(candidates(text, self.names) for text in {cell, unescape(cell)})
