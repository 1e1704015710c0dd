"""The files beside a UAI model: the evidence of a query (.evid) and a solver's marginals (.MAR)."""

from bncheck.errors import InputError
from bncheck.formats.draft import Draft
from bncheck.formats.files import read_text
from bncheck.formats.numbers import floats
from bncheck.formats.uai.words import Words
from bncheck.model.indices import parse_evidence
from bncheck.model.network import Network, Variable
from bncheck.paths import PathLike

_SOLUTION_MARKS = ("MAR", "-BEGIN-")


def read_evidence(path: PathLike, network: Network) -> dict[str, str]:
    """The one case in an .evid file."""
    text = read_text(path)
    with Draft().reading(path):
        return parse_evidence(text, network)


def read_marginals(path: PathLike, network: Network) -> list[tuple[str, str, str]]:
    """Variable, state and the figure as printed, from a .MAR file. Of several solutions the last counts."""
    text = read_text(path)
    with Draft().reading(path) as draft:
        words = _last_solution(text, draft)
        count = words.integer("the number of variables")
        if count == 1 and len(network) != 1:  # The number of samples came first.
            count = words.integer("the number of variables")
        if count != len(network):
            raise InputError(f"These marginals are for {count} variables; the model has {len(network)}.")
        figures = [figure for v in network for figure in _marginal(words, v)]
        if words.take().isdecimal():
            raise InputError("There are more marginals than the model has variables.")
    return figures


def _last_solution(text: str, draft: Draft) -> Words:
    marks = [position for position, word in enumerate(Words(text, draft).rest) if word in _SOLUTION_MARKS]
    if not marks:
        raise InputError("A file of marginals starts with MAR.")
    words = Words(text, draft)
    words.skip(marks[-1] + 1)
    return words


def _marginal(words: Words, v: Variable) -> list[tuple[str, str, str]]:
    size = words.integer(f"the number of states of {v.name}")
    if size != len(v.states):
        raise InputError(f"{v.name!r} has {size} states here and {len(v.states)} in the model.")
    figures = []
    for state in v.states:
        figure = words.take()
        if not figure:
            raise InputError(f"The file ends in the marginal of {v.name!r}.")
        floats(figure)  # Refuses what is not a number.
        figures.append((v.name, state, figure))
    return figures
