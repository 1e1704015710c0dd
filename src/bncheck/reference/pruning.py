"""Leaving out the states that can never occur, which shrinks every table and clique that mentions them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bncheck.model.network import Codes, Floats, Network, Variable

UNOBSERVED = -1
RULED_OUT = -2
"""The new code of a state that was left out."""


@dataclass(frozen=True)
class Pruned:
    network: Network
    """It has the same variables and the same distribution. A variable that is left with one state has no arcs."""
    kept_states: list[Sequence[int]]
    """For each variable, the original codes of the states that it still has."""
    original_sizes: Sequence[int]

    def new_codes(self, variable: int) -> list[int]:
        """For each of a variable's original states, its new code or RULED_OUT."""
        codes = [RULED_OUT] * self.original_sizes[variable]
        for code, original in enumerate(self.kept_states[variable]):
            codes[original] = code
        return codes

    def recode(self, cases: Codes) -> tuple[Codes, NDArray[np.bool_]]:
        """The cases in the new codes, and which of them observe a state that was left out.

        Such a case gets another state in its place, so that it is no harder to eliminate than it was.
        """
        cut = [v for v, size in enumerate(self.network.sizes) if size < self.original_sizes[v]]
        if not cut:
            return cases, np.zeros(len(cases), bool)
        cases = cases.copy("K")
        for v in cut:
            lookup = np.array([*self.new_codes(v), UNOBSERVED])  # The index -1 picks the last.
            cases[:, v] = lookup[cases[:, v]]
        ruled_out = cases == RULED_OUT
        cases[ruled_out] = 0
        return cases, ruled_out.any(axis=1)


def unpruned(network: Network) -> Pruned:
    return Pruned(network, [range(size) for size in network.sizes], network.sizes)


def pruned(network: Network) -> Pruned:
    """Leave out each state whose probability is zero under all the remaining states of its parents."""
    states: list[Sequence[int]] = [range(size) for size in network.sizes]
    changed: dict[int, Variable] = {}
    for v in network.order:
        variable, parents = network.variables[v], network.families[v][:-1]
        table = variable.table
        for axis, parent in enumerate(parents):
            if len(states[parent]) < table.shape[axis]:
                table = table.take(states[parent], axis)
        if np.count_nonzero(table) < table.size:
            possible = table.reshape(-1, table.shape[-1]).any(axis=0)
            if not possible.all():
                states[v] = np.flatnonzero(possible).tolist()
                table = table.take(states[v], -1)
        has_a_certain_member = 1 in table.shape  # It loses its arcs, even if it only ever had one state.
        if table is not variable.table or has_a_certain_member:
            changed[v] = _cut_down(variable, states[v], table)
    if not changed:
        return unpruned(network)
    smaller = Network(changed.get(v, variable) for v, variable in enumerate(network))
    return Pruned(smaller, states, network.sizes)


def _cut_down(variable: Variable, codes: Sequence[int], table: Floats) -> Variable:
    states = [variable.states[code] for code in codes]
    if len(states) == 1:
        return Variable(variable.name, states, table=[1.0])
    parents = [parent for parent, size in zip(variable.parents, table.shape[:-1], strict=True) if size > 1]
    return Variable(variable.name, states, parents, table.squeeze())
