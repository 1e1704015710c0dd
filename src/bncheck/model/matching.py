"""Names and states as people type them, matched to the model's own.

An exact match wins. Otherwise letter case, spaces and underscores are ignored, and numbers are compared
by value. Text that would then fit two names is refused. A value that is not text, such as a live model's
integer, tuple or interval, stands for the text that it prints as.
"""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from decimal import Decimal
from functools import lru_cache

import numpy as np

from bncheck.errors import InputError, listing, unknown
from bncheck.model.network import Network, Variable

# A comma before exactly three digits may group thousands, so it is not taken for a decimal comma.
_DECIMAL_MARK = r"(\.|,(?!\d{3}$))"
_EXPONENT = r"(e[+-]?\d{1,3})"
_NUMBER = re.compile(rf"[+-]?(\d+({_DECIMAL_MARK}\d*)?|\.\d+){_EXPONENT}?")
_GAP = re.compile(r"(?<!\d)[ _]|[ _](?!\d)")  # Between digits a gap means something: 1_10 is not 11_0.
_BRACKETED = re.compile(r"[(\[].*[)\]]")
_NUMPY_SCALAR = re.compile(r"np\.(?:\w+\(([^()]*)\)|(true|false)_)")
_POINT_ZERO = re.compile(r"(?<=\d)\.0(?= ?[,)\]])")

CACHED_CHOICES = 2**12
"""A table of answers repeats the same lists of states, row after row."""


def fold(text: str) -> str:
    """The text without regard to letter case, spacing or the way its accents are composed."""
    return " ".join(unicodedata.normalize("NFC", text).casefold().split())


def number(text: str) -> Decimal | None:
    """The number that the text spells, with a decimal point or comma, or None."""
    folded = fold(text)
    return Decimal(folded.replace(",", ".")) if _NUMBER.fullmatch(folded) else None


def _key(text: str) -> str | Decimal:
    """What all spellings of the same name have in common."""
    value = number(text)
    if value is not None:
        return value
    folded = fold(text)
    if _BRACKETED.fullmatch(folded):
        folded = _without_types(folded)
    return _GAP.sub("", folded) or folded  # A name made only of underscores keeps them.


def _without_types(text: str) -> str:
    """Equal tuples and intervals print differently: `(np.int64(0), 2)` is `(0, 2)`, and `(0.0, 2.0]` is `(0, 2]`."""
    return _POINT_ZERO.sub("", _NUMPY_SCALAR.sub(r"\1\2", text))


def _as_float32(text: str) -> str:
    """The text of the float32 that a float was widened from, as pandas does to a cell. Other text stays."""
    value = number(text)
    if value is None or value == value.to_integral_value():  # A whole number may be a code, and is exact.
        return text
    with np.errstate(over="ignore"):
        narrow = np.float32(float(value))
    return str(narrow) if float(narrow) == float(value) else text


def as_texts(values: Sequence[object], what: str) -> list[str]:
    """The text of each of a model's own names or states. Two that differ must not have the same text."""
    first: dict[str, object] = {}
    for value in values:
        earlier = first.setdefault(str(value), value)
        if earlier is not value and earlier != value:
            raise InputError(
                f"{what} {earlier!r} and {value!r} are both written {value}, so they cannot be told apart. "
                "Rename one."
            )
    return [str(value) for value in values]


@lru_cache(maxsize=CACHED_CHOICES)
def _by_key(choices: tuple[str, ...]) -> dict[str | Decimal, list[str]]:
    groups: dict[str | Decimal, list[str]] = {}
    for choice in choices:
        groups.setdefault(_key(choice), []).append(choice)
    return groups


def candidates(value: object, choices: tuple[str, ...]) -> list[str]:
    """Every choice that the value could stand for."""
    text = str(value)
    groups = _by_key(choices)
    found = groups.get(_key(text)) or groups.get(_key(_as_float32(text)), [])
    for exact in (text, text.strip()):
        if exact in found:
            return [exact]
    return found


def _match(kind: str, value: object, choices: tuple[str, ...], where: str) -> str:
    found = candidates(value, choices)
    if not found:
        raise unknown(kind, str(value).strip(), choices, where)
    if len(found) > 1:
        options = listing(map(repr, found))
        raise InputError(f"The {kind} {str(value)!r}{where} could be any of {options}. Spell it exactly.")
    return found[0]


def lookalikes(names: tuple[str, ...]) -> list[list[str]]:
    """The groups of names that differ only in spelling."""
    return [group for group in _by_key(names).values() if len(group) > 1]


def match_name(value: object, names: tuple[str, ...]) -> str:
    """Which variable's name the value stands for, where there is no network yet."""
    return _match("variable", value, names, "")


def match_variable(network: Network, name: object) -> str:
    """The model's own spelling of a variable's name."""
    if isinstance(name, str) and name in network:
        return name
    return _match("variable", name, network.names, f" in {network.name}")


def is_one_name(network: Network, targets: object) -> bool:
    """Whether the targets are one name, not a list. A tuple is a name if the network has it."""
    if isinstance(targets, tuple):
        return bool(candidates(targets, network.names))
    return isinstance(targets, str) or not isinstance(targets, Iterable)


def match_state(variable: Variable, value: object) -> str:
    """The model's own spelling of a state. `True` finds `true` and `1.0` finds `1`."""
    if isinstance(value, str) and value in variable.states:
        return value
    return _match("state", value, variable.states, f" of {variable.name}")
