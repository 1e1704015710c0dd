"""Whether evidence is possible, at a small part of the cost of a posterior.

Only the zeros in the tables can make evidence impossible. So most evidence is cleared by a look-up or a
short search, and the rest is put to the reference on a network of only those tables and their parents.
"""

import math
import warnings
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from bncheck import reference
from bncheck.api.posing import impossible
from bncheck.errors import OutOfReach
from bncheck.model.keeping import per_network
from bncheck.model.network import Codes, Floats, Network, Variable
from bncheck.reference.evidence import likelihoods
from bncheck.tasks.common.questions import Query

T = TypeVar("T")

MOST_ATTEMPTS = 8
"""Of the search. On the bnlearn networks, more would take as long as asking the reference."""


class _Constraint:
    """The entries of a table that are not zero. A set of entries is the bits of an integer, in the table's order."""

    def __init__(self, variable: Variable) -> None:
        table = variable.table
        self.family = (*variable.parents, variable.name)
        self._nonzero = _bits(table > 0)
        self._axes: dict[str, tuple[int, int]] = {}
        """For each variable, its stride and the entries at its first state."""
        for axis, name in enumerate(self.family):
            at_first_state = np.zeros(table.shape, bool)
            at_first_state.swapaxes(0, axis)[0] = True
            self._axes[name] = math.prod(table.shape[axis + 1 :]), _bits(at_first_state)

    def narrowed(self, entries: int, name: str, code: int) -> int:
        """The entries at one state of a variable that was free, moved to the places of its first state."""
        stride, at_first_state = self._axes[name]
        return (entries >> code * stride) & at_first_state

    def entries_at(self, codes: Mapping[str, int]) -> int:
        entries = self._nonzero
        for name in self.family:
            if name in codes:
                entries = self.narrowed(entries, name, codes[name])
        return entries


def _bits(flags: NDArray[np.bool_]) -> int:
    return int.from_bytes(np.packbits(flags, bitorder="little").tobytes(), "little")


class _Zeros:
    """Where a network's tables have zeros."""

    def __init__(self, network: Network) -> None:
        self.variables = {v.name: v for v in network}
        self._parents_first = [network.variables[position] for position in network.order]
        self.doubtful: dict[str, set[int]] = {}
        """For each variable whose table has a zero, the states that some row rules out."""
        self.constrained: set[str] = set()
        """Those variables and their parents. Evidence on any other variable rules nothing out."""
        for v in network:
            if not v.table.all():
                least = v.table.reshape(-1, len(v.states)).min(axis=0)
                self.doubtful[v.name] = set(np.flatnonzero(least == 0).tolist())
                self.constrained.update((v.name, *v.parents))
        self.attempts = MOST_ATTEMPTS
        """For the next search. Each search that fails halves them, since on some networks nearly all do."""
        self._constraints: dict[str, _Constraint] = {}
        self._preferences: dict[str, list[int]] = {}

    def doubts(self, name: str, code: int) -> bool:
        return code in self.doubtful.get(name, ())

    def on_constrained(self, values: Mapping[str, T]) -> dict[str, T]:
        return {name: value for name, value in values.items() if name in self.constrained}

    def constraint(self, name: str) -> _Constraint:
        if name not in self._constraints:
            self._constraints[name] = _Constraint(self.variables[name])
        return self._constraints[name]

    def preferences(self, name: str) -> list[int]:
        """A variable's states in the order to try them: those in no doubt first, and the usual before the rare."""
        if name not in self._preferences:
            row = self._usual_rows[name].tolist()
            codes = range(len(row))
            self._preferences[name] = sorted(codes, key=lambda code: (self.doubts(name, code), -row[code]))
        return self._preferences[name]

    @cached_property
    def _usual_rows(self) -> dict[str, Floats]:
        """The row of each table when every variable takes its likeliest state, parents first."""
        rows, codes = {}, dict[str, np.intp]()
        for v in self._parents_first:
            rows[v.name] = v.table[tuple([codes[parent] for parent in v.parents])]
            codes[v.name] = rows[v.name].argmax()
        return rows

    @cached_property
    def support(self) -> Network:
        """The constrained variables, with the same assignments possible. Tables with no zero lose their parents."""
        variables = []
        for v in self.variables.values():
            if v.name in self.doubtful:
                variables.append(v)
            elif v.name in self.constrained:
                variables.append(Variable(v.name, v.states, table=np.full(len(v.states), 1 / len(v.states))))
        return Network(variables)


_zeros_of = per_network(_Zeros)


class _Explanation:
    """States for some variables, which grow until every doubtful state among them has parents that allow it.

    That proves them possible: each other variable, parents first, can take any state that its row allows.
    """

    def __init__(self, zeros: _Zeros, fixed: Mapping[str, int]) -> None:
        self._zeros = zeros
        self._codes = dict(fixed)
        self._entries: dict[_Constraint, int] = {}
        """For each doubtful state, the entries of its table that agree with the states so far."""
        self._waiting: dict[str, list[_Constraint]] = {}
        """The variables that still need a state, each with the constraints on it."""

    def require(self, name: str) -> bool:
        """Keep a variable's state possible from now on. False if it is already ruled out."""
        if not self._zeros.doubts(name, self._codes[name]):
            return True
        constraint = self._zeros.constraint(name)
        entries = constraint.entries_at(self._codes)
        if not entries:
            return False
        self._entries[constraint] = entries
        for member in constraint.family:
            if member not in self._codes:
                self._waiting.setdefault(member, []).append(constraint)
        return True

    def dead_end(self, earlier: Sequence[str]) -> str | None:
        """Choose states, and return the first variable that has none left.

        The `earlier` dead ends go first, the latest before the others, and start from another state each time.
        """
        for name, times in Counter(reversed(earlier)).items():
            if not self._choose(name, start=times - 1):
                return name
        while self._waiting:
            name = next(reversed(self._waiting))
            if not self._choose(name):
                return name
        return None

    def _choose(self, name: str, start: int = 0) -> bool:
        constraints, codes = self._waiting.pop(name, []), self._zeros.preferences(name)
        for code in codes[start:] + codes[:start]:
            self._codes[name] = code
            narrowed = self._narrowed(constraints, name, code)
            if narrowed is not None and self.require(name):
                self._entries.update(narrowed)
                return True
        return False

    def _narrowed(
        self, constraints: list[_Constraint], name: str, code: int
    ) -> dict[_Constraint, int] | None:
        """What a state leaves of each constraint's entries, or None if it leaves nothing of one."""
        narrowed = {}
        for constraint in constraints:
            narrowed[constraint] = constraint.narrowed(self._entries[constraint], name, code)
            if not narrowed[constraint]:
                return None
        return narrowed


def _is_explained(zeros: _Zeros, question: Query) -> bool:
    """Whether a search with forward checking and restarts shows the evidence to be possible."""
    states = zeros.on_constrained(question.fixed)
    fixed = {name: zeros.variables[name].code(state) for name, state in states.items()}
    observed = [name for name in question.given if name in fixed and zeros.doubts(name, fixed[name])]
    if not observed:
        return True
    dead_ends: list[str] = []
    for _ in range(zeros.attempts):
        explanation = _Explanation(zeros, fixed)
        if not all(map(explanation.require, observed)):
            return False
        dead_end = explanation.dead_end(dead_ends)
        if dead_end is None:
            zeros.attempts = MOST_ATTEMPTS
            return True
        dead_ends.append(dead_end)
    zeros.attempts = max(1, zeros.attempts // 2)
    return False


def possible(network: Network, question: Query) -> Query:
    """The question, unless its evidence is known to be impossible, which raises."""
    if is_impossible(network, question):
        raise impossible(question)
    return question


def is_impossible(network: Network, question: Query) -> bool:
    """Whether the question's evidence is known to have probability zero, after its interventions."""
    zeros = _zeros_of(network)
    weighted = likelihoods(network, question.likelihood)
    if not all(weights.any() for weights in weighted.values()):
        return True
    with_zeros = {network.names[v]: weights.tolist() for v, weights in weighted.items() if not weights.all()}
    excluding = zeros.on_constrained(with_zeros)
    if not excluding and _is_explained(zeros, question):
        return False
    given, do = zeros.on_constrained(question.given), zeros.on_constrained(question.do)
    with _warning_if_out_of_reach():
        found = reference.repeated_marginals(zeros.support.do(do), (), given, excluding)
        return found.log_evidence == -math.inf
    return False


def impossible_cases(network: Network, cases: Codes) -> NDArray[np.bool_]:
    """Which cases have evidence that is known to have probability zero."""
    zeros = _zeros_of(network)
    in_doubt = np.zeros(len(cases), bool)
    for name, states in zeros.doubtful.items():
        in_doubt |= np.isin(cases[:, network.position(name)], list(states))
    ruled_out = np.zeros(len(cases), bool)
    if in_doubt.any():
        evidence = cases[in_doubt][:, [name in zeros.constrained for name in network.names]]
        with _warning_if_out_of_reach():
            found = reference.posteriors(zeros.support, evidence, targets=(), method="elimination")
            ruled_out[in_doubt] = found.log_evidence == -np.inf
    return ruled_out


@contextmanager
def _warning_if_out_of_reach() -> Iterator[None]:
    try:
        yield
    except OutOfReach:
        warnings.warn(
            "The reference cannot afford to tell whether this evidence is possible. "
            "If it is not, the library's numbers mean nothing.",
            stacklevel=1,
        )
