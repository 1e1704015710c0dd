"""Keeping something for a network, for as long as the network lives."""

import functools
import weakref
from collections.abc import Callable
from typing import TypeVar

from bncheck.model.network import Network

T = TypeVar("T")


def per_network(make: Callable[[Network], T]) -> Callable[[Network], T]:
    """Remember `make(network)` until the network goes. The result must not refer to the network.

    Networks are told apart by identity, since hashing one reads all its tables.
    """
    kept: dict[int, T] = {}

    @functools.wraps(make)
    def recall(network: Network) -> T:
        key = id(network)
        if key not in kept:
            # Two threads may both get here. They then share the result that was stored first.
            kept.setdefault(key, make(network))
            weakref.finalize(network, kept.pop, key, None)
        return kept[key]

    return recall
