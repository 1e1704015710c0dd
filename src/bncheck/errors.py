"""The errors that bncheck raises on purpose. The command line prints them without a traceback."""

from __future__ import annotations

import difflib
import re
from collections.abc import Iterable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError


class BncheckError(Exception):
    """Base of every error below. `status` is the command line's exit status."""

    status = 2


class InputError(BncheckError, ValueError):
    """A model, table, name or option is not valid. `variable` lets a file reader add the line."""

    def __init__(self, message: str, variable: str | None = None) -> None:
        super().__init__(message)
        self.variable = variable


class OutOfReach(BncheckError):
    """The reference cannot afford the question."""


class ImpossibleEvidence(BncheckError, ValueError):
    """The evidence has probability zero, so the question has no answer."""

    status = 1


class BackendError(BncheckError):
    """A library raised, died or ran past a limit."""

    status = 1


class ApproximateWarning(UserWarning):
    """The engine that answered is not exact on this network."""


def listing(names: Iterable[object], most: int = 12) -> str:
    """Names for a message, cut short when there are many."""
    words = [str(name) for name in names]
    return ", ".join(words[:most]) + (f" and {len(words) - most} more" if len(words) > most else "")


def counted(count: int, noun: str) -> str:
    """Such as `1 row` and `1,000 rows`."""
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def printable(text: str) -> str:
    """The text with its unprintable characters as escapes. A terminal would obey them, and XML cannot hold them."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def unknown(kind: str, name: object, choices: Iterable[str], where: str = "") -> InputError:
    """The error for a name that is not among `choices`, with the nearest one suggested."""
    valid = list(choices)
    folded = {choice.casefold(): choice for choice in valid}
    near = difflib.get_close_matches(str(name).casefold(), folded, n=1)
    hint = f" Did you mean {folded[near[0]]!r}?" if near else ""
    return InputError(f"Unknown {kind} {name!r}{where}.{hint} Choose from: {listing(valid)}.")


def invalid(error: ValidationError, place: str, keys: Iterable[str] = ()) -> InputError:
    """The error for the first problem that pydantic found in a document. `keys` are those that it knows."""
    problem = error.errors()[0]
    path = [part for part in problem["loc"] if isinstance(part, str)]
    key = path[-1] if path else ""
    where = f"{place}, under {'.'.join(path[:-1])}" if len(path) > 1 else place
    kind = problem["type"]
    if kind == "missing":
        return InputError(f"{where} lacks {key!r}.")
    if kind in ("extra_forbidden", "unexpected_keyword_argument"):
        return unknown("key", key, keys, f" in {where}")
    if kind == "literal_error":
        choices = re.findall(r"'(\w[^']*)'", problem["ctx"]["expected"])
        return unknown(key, problem["input"], choices, f" in {where}")
    if kind == "value_error":
        return InputError(f"{where}: {problem['ctx']['error']}")
    return InputError(f"{where}: the key {key} is not valid: {problem['msg'].lower()}.")
