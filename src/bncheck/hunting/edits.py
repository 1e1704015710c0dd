"""Smaller or plainer versions of an example. Each edit gives its candidates, the boldest first."""

import math
import string
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import replace

import numpy as np

from bncheck import reference
from bncheck.hunting.examples import Example
from bncheck.hunting.metamorphic import renamed
from bncheck.model.network import Floats, Network, Variable
from bncheck.tasks.common.questions import DataQuestion, Question, blocks
from bncheck.tasks.common.task import Trial, Truth
from bncheck.tasks.common.traits import Trait, traits

Candidates = Iterator[Example]

REORDERED_SIZES, ORDERS = range(7, 11), 4
"""Other orders of the variables are tried on a network that is stuck just above a readable size."""
ROUNDED_VARIABLES, ROUNDED_CELLS = 12, 5000
"""Nobody reads the numbers of a network that exceeds both, so they are not rounded."""
COMPLETE_ROWS = 64
"""The most rows that are added to make data complete."""
CLEAN_DECIMALS = 14
"""Rounding a difference to these removes float64's noise."""
ZERO_FILLER = 0.25
"""Shared among each row's entries to remove its zeros. It is little enough to keep the row's shape."""
SPREAD_ROOTS = (0.3, 3)
"""Squares of numbers in this range make weights that are far enough apart for an error to be plain to see."""
KEPT_DIGITS = (1, 2, 3, 5)
"""A fault that needs the network's own numbers keeps the fewest of these significant digits that show it."""
ZERO_LENGTH = 8
"""A zero counts as a long number, since a fault that needs none should show none."""


def _each(example: Example, change: Callable[[Question], Question]) -> Example:
    return replace(example, questions=tuple(map(change, example.questions)))


def _rebuilt(example: Example, variables: Iterable[Variable]) -> Example:
    """The example on another network. Questions lose the variables that it lacks."""
    network = Network(variables, example.network.name, normalize=True)
    return replace(_each(example, lambda q: q.moved(example.network, network)), network=network)


def _orphaned(example: Example, v: Variable, lost: Collection[str], state: int = 0) -> Variable:
    """The variable without some parents, each held at its observed state if it has one."""
    fixed = {name: seen for question in example.questions for name, seen in question.fixed.items()}

    def held(parent: str) -> int:
        return example.network[parent].code(fixed[parent]) if parent in fixed else state

    index = tuple(held(parent) if parent in lost else slice(None) for parent in v.parents)
    return Variable(v.name, v.states, [parent for parent in v.parents if parent not in lost], v.table[index])


def fewer_questions(example: Example) -> Candidates:
    for block in blocks(example.questions):
        yield replace(example, questions=tuple(q for q in example.questions if q not in block))


def smaller_questions(example: Example) -> Candidates:
    for question in example.questions:
        for smaller in question.smaller():
            yield replace(
                example, questions=tuple(smaller if q is question else q for q in example.questions)
            )


def complete_data(example: Example) -> Candidates:
    """A score's data gains a row for every joint state, to show whether the fault needs unseen ones."""
    network, question = example.network, example.questions[0]
    if not isinstance(question, DataQuestion) or math.prod(network.sizes) > COMPLETE_ROWS:
        return
    if {Trait.UNSEEN_STATE, Trait.UNSEEN_PARENTS} & set(traits(Trial(network, question, Truth()))):
        every_state = np.array(list(np.ndindex(network.sizes)), question.data.dtype)
        completed = replace(question, data=np.concatenate([question.data, every_state]))
        yield replace(example, questions=(completed,))


def fewer_variables_asked(example: Example) -> Candidates:
    names = dict.fromkeys(name for question in example.questions for name in question.variables)
    for block in blocks(list(names)):
        yield replace(example, questions=tuple(question.without(block) for question in example.questions))


def fewer_variables(example: Example) -> Candidates:
    network = example.network
    for block in map(set, blocks([network.names[i] for i in reversed(network.order)])):
        if len(block) < len(network):
            yield _rebuilt(example, (_orphaned(example, v, block) for v in network if v.name not in block))


def fewer_variables_reordered(example: Example) -> Candidates:
    """A fault that depends on the variables' positions can need idle ones, until they are listed otherwise."""
    network = example.network
    if len(network) not in REORDERED_SIZES:
        return
    for seed in range(ORDERS):
        order = np.random.default_rng(seed).permutation(len(network))
        yield from fewer_variables(_rebuilt(example, (network.variables[i] for i in order)))


def shorter_paths(example: Example) -> Candidates:
    """A variable with one parent is summed out, and its children get that parent."""
    network = example.network
    for middle in (v for v in network if len(v.parents) == 1):
        children = [v for v in network if middle.name in v.parents]
        if children and not any(middle.parents[0] in child.parents for child in children):
            bypassed = {child.name: _bypassing(middle, child) for child in children}
            yield _rebuilt(example, (bypassed.get(v.name, v) for v in network if v is not middle))


def _bypassing(middle: Variable, child: Variable) -> Variable:
    axis = child.parents.index(middle.name)
    table = np.moveaxis(np.tensordot(middle.table, child.table, (1, axis)), 0, axis)
    parents = [middle.parents[0] if parent == middle.name else parent for parent in child.parents]
    return Variable(child.name, child.states, parents, table)


def fewer_arcs(example: Example) -> Candidates:
    network = example.network
    for parent, child in network.arcs:
        for state in (0, -1):
            orphan = _orphaned(example, network[child], [parent], state)
            yield _rebuilt(example, (orphan if v.name == child else v for v in network))


def two_states(example: Example) -> Candidates:
    """A variable loses a state, or gains one if it has only one: two is the plainest number."""
    used = {pair for question in example.questions for pair in question.fixed.items()}
    for v in example.network:
        if len(v.states) == 1:
            yield _with_states(example, v, [0, 0], [v.states[0], v.states[0] + "b"])
        elif len(v.states) > 2:
            for gone in reversed(v.states):
                if (v.name, gone) not in used:
                    states = [state for state in v.states if state != gone]
                    yield _with_states(example, v, [v.code(state) for state in states], states)


def _with_states(example: Example, v: Variable, kept: list[int], states: list[str]) -> Example:
    def changed(other: Variable) -> Variable:
        if other is v:
            table = v.table.take(kept, -1)
            table[~table.any(axis=-1)] = 1  # A row that has lost all its weight becomes uniform.
            return Variable(v.name, states, v.parents, table)
        if v.name in other.parents:
            return other.with_table(other.table.take(kept, other.parents.index(v.name)))
        return other

    recoded = _each(example, lambda question: question.with_states(example.network, v.name, kept))
    return _rebuilt(recoded, map(changed, example.network))


def _rounded(table: Floats, digits: int) -> Floats:
    """Entries with so many significant digits. The largest of each row takes up the difference."""
    short = np.array([float(f"{p:.{digits}g}") for p in table.flat]).reshape(table.shape)
    largest = np.arange(table.shape[-1]) == table.argmax(axis=-1)[..., None]
    rest = np.round(1 - (short * ~largest).sum(axis=-1, keepdims=True), CLEAN_DECIMALS)
    return np.where(largest, rest, short) if rest.min() > 0 else table


def rounder_numbers(example: Example) -> Candidates:
    network = example.network
    if len(network) > ROUNDED_VARIABLES and sum(v.table.size for v in network) > ROUNDED_CELLS:
        return
    without_zeros = reference.estimate(network, [v.table + ZERO_FILLER / len(v.states) for v in network])
    # The seed is fixed, so that tables of one shape get the same numbers.
    weights = [np.random.default_rng(0).uniform(*SPREAD_ROOTS, shape) ** 2 for shape in network.shapes]
    spread = reference.estimate(network, weights)
    versions = [(1, spread), (1, without_zeros), *((digits, network) for digits in KEPT_DIGITS)]
    for block in map(set, blocks(network.names)):
        for digits, source in versions:
            rounded = {name: _rounded(source[name].table, digits) for name in block}
            tables = {name: t for name, t in rounded.items() if _length(t) < _length(network[name].table)}
            if tables:
                yield _rebuilt(example, (v.with_table(tables.get(v.name, v.table)) for v in network))


def _length(table: Floats) -> int:
    """How hard a table is to read."""
    return sum(len(repr(p)) if p else ZERO_LENGTH for p in table.ravel().tolist())


def plainer_names(example: Example) -> Candidates:
    network = example.network
    letters = string.ascii_uppercase
    name = letters.__getitem__ if len(network) <= len(letters) else "X{}".format
    change = renamed(network, name, "s{}".format)
    if change.network != network:
        yield replace(_each(example, change.question), network=change.network)


EDITS = (
    fewer_questions,
    fewer_variables,
    fewer_variables_asked,
    shorter_paths,
    fewer_arcs,
    two_states,
    plainer_names,
    complete_data,
    smaller_questions,
    rounder_numbers,
    fewer_variables_reordered,
)
