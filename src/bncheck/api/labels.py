"""The pandas indexes of posteriors. pandas takes longer to build one than the reference takes to answer."""

from collections.abc import Collection
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from bncheck.model.keeping import per_network
from bncheck.model.network import Network

LEVELS = ("variable", "state")
RECENT_INDEXES = 128
"""How many are kept for a network."""


def each_state(network: Network, names: tuple[str, ...]) -> pd.MultiIndex:
    """The (variable, state) pairs of these variables."""
    pairs = [(name, state) for name in names for state in network[name].states]
    variables, states = sorted(names), sorted({state for _, state in pairs})
    variable_code = {name: i for i, name in enumerate(variables)}
    state_code = {state: i for i, state in enumerate(states)}
    codes = [[variable_code[name] for name, _ in pairs], [state_code[state] for _, state in pairs]]
    return pd.MultiIndex([variables, states], codes, names=LEVELS, verify_integrity=False)


def each_state_but(network: Network, left_out: Collection[str]) -> pd.MultiIndex:
    """`each_state` of all other variables, in the network's order."""
    return _state_indexes(network).without(frozenset(left_out))


def joint_states(network: Network, names: tuple[str, ...]) -> "pd.Index[Any]":
    """The states of one variable, or every combination of the states of several."""
    return _joint_states(names, tuple([network[name].states for name in names])).view()


@lru_cache(maxsize=1024)
def _joint_states(names: tuple[str, ...], states: tuple[tuple[str, ...], ...]) -> "pd.Index[Any]":
    if len(names) == 1:
        return pd.Index(states[0], name=names[0])
    return pd.MultiIndex.from_product([list(own) for own in states], names=names)


class _StateIndexes:
    """Parts of the index of all a network's states."""

    def __init__(self, network: Network) -> None:
        self.whole = each_state(network, network.names)
        self.positions = network.index
        self.sizes = np.array(network.sizes)
        self.recent: dict[frozenset[str], pd.MultiIndex] = {}

    def without(self, names: frozenset[str]) -> pd.MultiIndex:
        """The index of the other variables. Answers for the same ones share it, as a frame's columns do."""
        index = self.recent.get(names)
        if index is None or tuple(index.names) != LEVELS:  # Only its names can have been changed by a user.
            wanted = np.ones(len(self.sizes), bool)
            wanted.put([self.positions[name] for name in names], False)
            (rows,) = wanted.repeat(self.sizes).nonzero()
            index = self.whole[rows]
            if len(self.recent) >= RECENT_INDEXES:
                self.recent.clear()
            self.recent[names] = index
        return index


_state_indexes = per_network(_StateIndexes)
