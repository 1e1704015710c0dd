"""Tables multiplied beforehand into blocks, so that a plan that runs many times has few steps.

A variable that only one block mentions is private to it, and the others are shared. A block has a row for
each way that its private variables can be observed or summed out, and each row is a factor over the shared
ones. So a case eliminates all the private variables by picking a row.
"""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from bncheck.errors import OutOfReach
from bncheck.model.network import Floats, Network
from bncheck.reference.arithmetic import tables_of
from bncheck.reference.elimination import inputs, unit
from bncheck.reference.factors import Factor, Shape, aligned, contract, measured, safe_floor
from bncheck.reference.grouping import Group, grouped
from bncheck.reference.layouts import Scope
from bncheck.reference.planning import Clique

BLOCK_ENTRIES = 120_000
"""The most entries of a block of several tables. Larger ones take longer to make than the steps they save."""
KEPT_ENTRIES = 2**24
"""The most entries of all a network's blocks together: 128 MiB."""
Allowed = Sequence[slice]
"""For each variable of the network, the states that the evidence allows."""


class Block:
    """In row 0 every private variable is summed out. Observing one adds that state's offset to the row."""

    def __init__(self, product: Factor, private: Scope, reported: Scope) -> None:
        self.private = private
        self.reported = reported
        """The shared variables whose posteriors are read from this block."""
        self.shared = reported + tuple(sorted(set(product.scope) - {*private, *reported}))
        self.floor = product.floor

        values = aligned(product, private + self.shared)
        for axis in reversed(range(len(private))):  # So the largest copies are of the longest runs.
            values = np.concatenate([values.sum(axis, keepdims=True), values], axis)
        self.values = np.asarray(values, order="C")
        """An axis for each private variable, with the sum before its states, and then the shared axes."""
        private_shape = values.shape[: len(private)]
        self.shared_shape = values.shape[len(private) :]
        # Three views of the rows: as factors, as vectors, and as matrices of reported by other states.
        self.rows = self.values.reshape(-1, *self.shared_shape)
        self.flat_rows = self.rows.reshape(len(self.rows), -1)
        reported_states = math.prod(self.shared_shape[: len(reported)])
        self.reported_rows = self.rows.reshape(len(self.rows), reported_states, -1)

        self.offsets: dict[int, range] = {}
        for axis, v in enumerate(private):
            stride = math.prod(private_shape[axis + 1 :])
            self.offsets[v] = range(stride, stride * private_shape[axis], stride)
        self.all_offsets = np.array([offset for v in private for offset in self.offsets[v]], int)
        self.pick = _picker(self.shared)

    def factor(self, row: int, allowed: Allowed) -> Factor:
        return Factor(self.shared, self.rows[row, *self.pick(allowed)], self.floor)

    def factor_with(self, variable: int, row: int, allowed: Allowed) -> Factor:
        """`factor`, with an unobserved variable of the block not summed out."""
        if variable not in self.offsets:
            return self.factor(row, allowed)
        offsets = self.offsets[variable]
        rows = slice(row + offsets.start, row + offsets.stop, offsets.step)
        return Factor((variable, *self.shared), self.rows[rows, *self.pick(allowed)], self.floor)

    def beliefs(self, row: int, allowed: Allowed, derivative: Factor) -> list[Floats]:
        """From the derivative for `factor`: the private variables' posteriors, and the reported ones' joint.

        They are not normalised, and those of observed private variables mean nothing.
        """
        safe_floor(self.floor + derivative.floor, self.rows)  # Raises if a product could underflow.
        weights = aligned(derivative, self.shared)
        if weights.shape != self.shared_shape:
            padded = np.zeros(self.shared_shape)
            padded[self.pick(allowed)] = weights
            weights = padded
        weights = weights.ravel()
        beliefs = []
        if self.private:
            # The offsets of a variable that is observed already may run past the last row.
            rows = self.flat_rows[row:].take(self.all_offsets, axis=0, mode="clip")
            beliefs.append(rows.dot(weights))
        if self.reported:
            entries = self.reported_rows[row]
            beliefs.append(np.vecdot(entries, weights.reshape(entries.shape)))
        return beliefs

    def belief_tables(self) -> list[tuple[Scope, Shape]]:
        """The variables and the shape of each table that `beliefs` holds, end to end."""
        tables: list[tuple[Scope, Shape]] = [((v,), (len(self.offsets[v]),)) for v in self.private]
        if self.reported:
            tables.append((self.reported, self.shared_shape[: len(self.reported)]))
        return tables

    def weighted(self, variable: int, weights: Floats) -> "Block":
        """The block times a likelihood of one of its variables, or of a certain variable."""
        without_sums = np.asarray(self.values[(slice(1, None),) * len(self.private)])
        whole = Factor(self.private + self.shared, without_sums, self.floor)
        scope = (variable,) if len(weights) > 1 else ()  # A certain variable has no axis.
        likelihood = measured(scope, weights.squeeze())
        return Block(_product([whole, likelihood]), self.private, self.reported)


def _picker(scope: Scope) -> Callable[[Allowed], tuple[Any, ...]]:
    """A function that gives the index for a factor's axes."""
    if len(scope) > 1:
        return operator.itemgetter(*scope)
    return lambda allowed: (allowed[scope[0]] if scope else ...,)


def blocks_of(network: Network, cliques: Sequence[Clique], *, merge: bool) -> list[Block]:
    """Blocks that hold the table of each of the cliques' variables once. There is at least one block.

    Without `merge`, a table joins another only if that makes it no larger.
    Raises OutOfReach if they are too large to keep, and FloatingPointError if a product could underflow.
    """
    groups = _groups_that_fit(network, cliques, BLOCK_ENTRIES if merge else 0)
    blocks = []
    for group, reported in zip(groups, _reported(groups, network.sizes), strict=True):
        tables = inputs(tables_of(network, group.own, np.asarray), {})
        blocks.append(Block(_product(tables), tuple(sorted(group.private)), reported))
    return blocks or [Block(unit(np.dtype(float)), (), ())]


def _groups_that_fit(network: Network, cliques: Sequence[Clique], most_entries: int) -> list[Group]:
    """A large network gets smaller blocks."""
    groups = grouped(network, cliques, most_entries)
    if sum(group.entries for group in groups) <= KEPT_ENTRIES:
        return groups
    if not most_entries:
        raise OutOfReach("The network's blocks are too large to keep.")
    share = KEPT_ENTRIES // len(network)
    return _groups_that_fit(network, cliques, share if share < most_entries else 0)


def _reported(groups: Sequence[Group], sizes: Sequence[int]) -> list[Scope]:
    """Each shared variable is read from the smallest factor that has it. This gives those of each group."""
    entries = [math.prod(sizes[v] for v in group.shared) for group in groups]
    largest_first = sorted(range(len(groups)), key=entries.__getitem__, reverse=True)
    smallest = {v: i for i in largest_first for v in groups[i].shared}
    return [tuple(sorted(v for v in group.shared if smallest[v] == i)) for i, group in enumerate(groups)]


def _product(tables: Sequence[Factor]) -> Factor:
    product = tables[0]
    for table in tables[1:]:
        product = contract(product, table, product.scope + table.scope)
        product = measured(product.scope, product.values)
    return product
