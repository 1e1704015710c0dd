"""Variables and states given by their indices, as UAI files give them."""

import math
import re

from bncheck.errors import InputError
from bncheck.model.network import Network

_COMMENT = re.compile("#.*")
_TOO_MANY_DIGITS = 100  # Beyond any count, and short of the length at which int() raises.
_QUOTED_CHARACTERS = 40  # A faulty word may be as long as its file.


def parse_integer(word: str, what: str, below: float = math.inf) -> int:
    """A count or an index. `what` names it in the error."""
    if word.isdecimal() and len(word) < _TOO_MANY_DIGITS and int(word) < below:
        return int(word)
    bound = f" (0 to {below - 1})" if below < math.inf else ""
    found = repr(word[:_QUOTED_CHARACTERS]) if word else "nothing more"
    raise InputError(f"Expected {what}{bound}, found {found}.")


def parse_evidence(text: str, network: Network) -> dict[str, str]:
    """The text of an .evid file: a count and index pairs, alone or after a count of samples (1)."""
    evidence: dict[str, str] = {}
    pairs = _only_sample(_COMMENT.sub("", text).split())
    for index, code in zip(pairs[::2], pairs[1::2], strict=True):
        v = network.variables[parse_integer(index, "a variable", len(network))]
        state = v.states[parse_integer(code, f"a state of variable {index}", len(v.states))]
        if evidence.setdefault(v.name, state) != state:
            raise InputError(f"Variable {index} is observed in two states.")
    return evidence


def _only_sample(words: list[str]) -> list[str]:
    """The words after the counts: a variable, its state, the next variable and so on."""
    if _is_sample(words):
        return words[1:]
    if int(words[0]) == 1 and len(words) > 1 and _is_sample(words[1:]):
        return words[2:]
    raise InputError("Expected one sample: a count, then that many pairs of variable and state.")


def _is_sample(words: list[str]) -> bool:
    count = parse_integer(words[0] if words else "", "a count")
    return len(words) == 1 + 2 * count
