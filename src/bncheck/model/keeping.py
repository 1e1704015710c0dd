"""Keeping something for a network, for as long as the network lives."""

import functools
import weakref
from collections.abc import Callable
from typing import TypeVar, TypeVarTuple

from bncheck.model.network import Network

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")

MOST_RESULTS = 2**14
"""Of one function for one network. Past this, it forgets them all and starts again."""


def per_network(make: Callable[[Network, *Arguments], T]) -> Callable[[Network, *Arguments], T]:
    """Remember `make(network, ...)` until the network goes. The result must not refer to the network.

    Networks are told apart by identity, since hashing one reads all its tables. Threads can share the results.
    """
    kept: dict[int, dict[tuple[*Arguments], T]] = {}

    @functools.wraps(make)
    def recall(network: Network, *arguments: *Arguments) -> T:
        key = id(network)
        try:
            return kept[key][arguments]
        except KeyError:
            if key not in kept:
                weakref.finalize(network, kept.pop, key, None)
        results = kept.setdefault(key, {})
        if len(results) >= MOST_RESULTS:
            results.clear()
        return results.setdefault(arguments, make(network, *arguments))

    return recall
