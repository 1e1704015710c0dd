"""Rows of a CSV or TSV file, whatever separates its cells."""

import csv
import gzip
import itertools
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path

from bncheck.errors import InputError
from bncheck.tabular.cells import Row
from bncheck.tabular.header import HEADER_ROWS, ExpectedHeader


def rows(path: Path, expected: ExpectedHeader) -> Iterator[Row]:
    """The rows of a text file, split at the separator that gives the best header."""
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    with closing(opener(path, "rt", encoding="utf-8-sig", newline="")) as file:
        top = list(itertools.islice(file, HEADER_ROWS))
        finished = 0
        try:
            separator = _separator(top, expected)
            for row in _split(itertools.chain(top, file), separator, strict=True):
                yield row
                finished += 1
        except csv.Error as error:
            raise InputError(f"Cannot split row {finished + 1} ({error}). Check its quotes.") from None


def _split(lines: Iterable[str], separator: str, *, strict: bool = False) -> Iterator[Row]:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _separator(top: list[str], expected: ExpectedHeader) -> str:
    """The separator that gives the best header in the lines at the top. The comma wins a tie."""
    present = [separator for separator in ";\t| " if any(separator in line for line in top)]
    if not present:
        return ","
    scores = {separator: expected.best_score(_split(top, separator)) for separator in [",", *present]}
    # Spaces also split a title into words, so they count only when nothing else finds a name.
    with_spaces = scores.pop(" ", None)
    best = max(scores, key=lambda separator: scores[separator])
    only_spaces_find_a_name = with_spaces is not None and with_spaces.has_name and not scores[best].has_name
    if only_spaces_find_a_name and _splits_the_rows(top, " ", expected):
        return " "
    # A cell that lists names, such as `A=a; B=b`, can outscore the real header when it is split.
    rivals = [separator for separator in scores if separator != best]
    lines = _down_to_header(top, best, expected) if rivals else []
    for separator in rivals:
        if _is_table(_split(lines, separator), expected):
            return separator
    return best


def _splits_the_rows(top: list[str], separator: str, expected: ExpectedHeader) -> bool:
    """Whether it also separates cells below the header, and not only the words of a heading."""
    rows = list(_split(top, separator))
    position, _ = expected.find(rows)
    return any(len(row) > 1 for row in rows[position + 1 :])


def _down_to_header(top: list[str], separator: str, expected: ExpectedHeader) -> list[str]:
    scores = [expected.best_score(_split([line], separator)) for line in top]
    return top[: scores.index(max(scores)) + 1]


def _is_table(rows: Iterable[Row], expected: ExpectedHeader) -> bool:
    """Whether the last row stands below a header of its own width, which has several names."""
    *above, last = rows
    return any(len(row) == len(last) and expected.score(row).sure_names > 1 for row in above)
