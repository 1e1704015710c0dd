"""The forms of XDSL, from SMILE's manual and the files of GeNIe."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from bncheck.formats.numbers import rows
from bncheck.model.network import Floats, Network, Variable
from bncheck.tasks.common import regions
from bncheck.tasks.common.forms.form import EXPONENTS, WHOLE_NUMBERS, WINDOWS_LINES, Form, replacing

_NODE = re.compile(r'<cpt (?P<head>id="(?P<name>\w+)".*?)<probabilities>.*?</cpt>', re.DOTALL)
_LAYOUT = r"((?:^      <node [\s\S]*?</node>\n)+)"
_SUBMODEL = r'      <submodel id="part">\n        <name>Part</name>\n\1      </submodel>\n'


@dataclass(frozen=True)
class _Kind:
    """A kind of node that holds no table of its own."""

    tag: str
    table: Callable[[Variable], Floats]
    """A table of the variable's shape that such a node can stand for."""
    definition: Callable[[Variable], str]
    """The elements that give that table."""


def _certain_table(variable: Variable) -> Floats:
    """Each row's most probable state becomes certain."""
    certain: Floats = np.eye(len(variable.states))[variable.table.argmax(axis=-1)]
    return certain


def _resulting_states(variable: Variable) -> str:
    results = (variable.states[code] for code in np.ravel(variable.table.argmax(axis=-1)))
    return f"<resultingstates>{' '.join(results)}</resultingstates>"


def _noisy_max_parameters(variable: Variable) -> list[Floats]:
    """For each parent, a distribution for each of its states, of which the last has no effect. Then the leak's."""
    *parent_sizes, size = variable.table.shape
    rng = np.random.default_rng(0)
    weights = [rng.integers(1, 10, (count, size)) for count in (*parent_sizes, 1)]
    for of_parent in weights[:-1]:
        of_parent[-1, :-1] = 0
    return [each / each.sum(axis=-1, keepdims=True) for each in weights]


def _sums_to_the_end(distributions: Floats) -> Floats:
    """In each row, the probability of each state or a later one."""
    return np.cumsum(distributions[:, ::-1], axis=-1)[:, ::-1]


def _noisy_max_table(variable: Variable) -> Floats:
    """The child has a state or a later one if each parent's draw has, and the leak's."""
    *of_parents, leak = map(_sums_to_the_end, _noisy_max_parameters(variable))
    this_or_later = leak[0]
    for of_parent in of_parents:
        this_or_later = this_or_later[..., np.newaxis, :] * of_parent
    table: Floats = -np.diff(this_or_later, append=0)
    return table


def _noisy_max_definition(variable: Variable) -> str:
    strengths = " ".join(str(code) for size in variable.table.shape[:-1] for code in range(size))
    parameters = " ".join(rows(np.concatenate(_noisy_max_parameters(variable))))
    return f"<strengths>{strengths}</strengths>\n      <parameters>{parameters}</parameters>"


_DETERMINISTIC = _Kind("deterministic", _certain_table, _resulting_states)
_NOISY_MAX = _Kind("noisymax", _noisy_max_table, _noisy_max_definition)


def _with_nodes(name: str, kind: _Kind, *, leaves: bool) -> Form:
    """Of the variables with parents, either the leaves or the others are of this kind.

    A reader that skips such nodes fails on their children, but can lose a leaf without a word.
    """

    def is_chosen(network: Network, variable: Variable) -> bool:
        is_leaf = not regions.children(network)[variable.name]
        return bool(variable.parents) and is_leaf == leaves

    def model(network: Network) -> Network:
        return network.with_tables(kind.table(v) if is_chosen(network, v) else v.table for v in network)

    def rewrite(text: str, network: Network) -> str:
        def node(found: re.Match[str]) -> str:
            variable = network[found["name"]]
            if not is_chosen(network, variable):
                return found[0]
            return f"<{kind.tag} {found['head']}{kind.definition(variable)}\n    </{kind.tag}>"

        return _NODE.sub(node, text)

    return Form(name, rewrite, model=model)


XDSL = (
    _with_nodes("deterministic leaves", _DETERMINISTIC, leaves=True),
    _with_nodes("deterministic inner nodes", _DETERMINISTIC, leaves=False),
    replace(_with_nodes("noisy-MAX leaves", _NOISY_MAX, leaves=True), plainer="deterministic leaves"),
    _with_nodes("noisy-MAX inner nodes", _NOISY_MAX, leaves=False),
    Form("display names", replacing(r"<name>(\w+)</name>", r"<name>Level of \1</name>"), routine=True),
    Form("state labels", replacing(r'<state id="(\w+)"', r'<state id="\1" label="F_\1"'), routine=True),
    Form("submodels", replacing(_LAYOUT, _SUBMODEL)),
    EXPONENTS,
    WHOLE_NUMBERS,
    WINDOWS_LINES,
)
