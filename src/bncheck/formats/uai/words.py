"""The syntax of every UAI file: words between white space, and comments after `#`."""

import itertools
import math
import re
from collections.abc import Iterator

import numpy as np

from bncheck.errors import InputError
from bncheck.formats.draft import Draft, Shape
from bncheck.formats.numbers import floats
from bncheck.formats.text import LineCounter
from bncheck.model.indices import parse_integer
from bncheck.model.network import Floats

# A list of words takes many times the memory of its text, so long lines and tables are read in parts.
_CHARACTERS_AT_ONCE = 100_000
_NUMBERS_AT_ONCE = 2**16

_COMMENT_OR_WORDS = re.compile(rf"#[^\n]*+|[^\s#][^\n#]{{0,{_CHARACTERS_AT_ONCE}}}[^\s#]*+")
# A comment after three spaces, or one that is a single word.
_NAME_COMMENT = re.compile(r"(?<=   )# |# ?\S{1,200} {0,9}$", re.MULTILINE)


class Words:
    """The words of a text without its comments, read once, with `draft.line` following."""

    def __init__(self, text: str, draft: Draft) -> None:
        self.mentions_agrum = False
        """Whether a comment has named aGrUM so far."""
        self.line_ends_in_name = False
        """Whether the current line ends in a comment that looks like a variable's name."""
        self.rest = self._split(text, draft)

    def _split(self, text: str, draft: Draft) -> Iterator[str]:
        lines = LineCounter(text)
        for piece in _COMMENT_OR_WORDS.finditer(text):
            if piece[0].startswith("#"):
                self.mentions_agrum |= "agrum" in piece[0].lower()
                continue
            draft.line = lines.at(piece.start())
            self.line_ends_in_name = bool(_NAME_COMMENT.match(text, piece.end()))
            yield from piece[0].split()

    def take(self) -> str:
        """The next word, which is empty at the end of the text."""
        return next(self.rest, "")

    def skip(self, count: int) -> None:
        self.rest = itertools.islice(self.rest, count, None)

    def integer(self, what: str, below: float = math.inf) -> int:
        return parse_integer(self.take(), what, below)

    def table(self, shape: Shape) -> Floats:
        count = math.prod(shape)
        declared = self.integer("the size of a table")
        if declared != count:
            raise InputError(f"This table declares {declared:,} numbers; its scope needs {count:,}.")
        parts = []
        for start in range(0, count, _NUMBERS_AT_ONCE):
            words = itertools.islice(self.rest, min(_NUMBERS_AT_ONCE, count - start))
            parts.append(floats(" ".join(words)))
        values = np.concatenate(parts)
        if values.size < count:
            raise InputError(f"The file ends after {values.size:,} of this table's {count:,} numbers.")
        return values.reshape(shape)
