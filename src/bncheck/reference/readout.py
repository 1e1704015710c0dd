"""From the beliefs of a network's blocks to each variable's posterior, in a few calls for all together."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from bncheck.errors import OutOfReach
from bncheck.model.network import Floats
from bncheck.reference.blocks import KEPT_ENTRIES, Block
from bncheck.reference.pruning import RULED_OUT

CONSTANTS = np.array([0.0, 1.0])
"""The first two cells, for the states that are ruled out and those that are certain."""
ZERO_CELL, ONE_CELL = np.array([0]), np.array([1])


class Readout:
    """The blocks' beliefs lie end to end in cells, and each state of each variable has a slot.

    A slot's weight is the sum of some cells. `codes` has the code of each state in the pruned network.
    """

    def __init__(self, blocks: Sequence[Block], codes: Sequence[Sequence[int]]) -> None:
        tables = [table for block in blocks for table in block.belief_tables()]
        if sum(len(scope) * math.prod(shape) for scope, shape in tables) > KEPT_ENTRIES:
            raise OutOfReach("The network's beliefs have too many cells to keep an index of them.")
        cells_of: dict[int, NDArray[np.intp]] = {}  # For each variable, a row of cells for each state.
        self.blanks: list[list[Floats]] = []
        """For each block, what fills its cells if it is not read."""
        next_cell = len(CONSTANTS)
        for block in blocks:
            first_cell = next_cell
            for scope, shape in block.belief_tables():
                cells = next_cell + np.arange(math.prod(shape)).reshape(shape)
                next_cell += cells.size
                for axis, v in enumerate(scope):
                    cells_of[v] = cells.swapaxes(0, axis).reshape(shape[axis], -1)
            self.blanks.append([np.zeros(next_cell - first_cell)])

        slots = []
        for v, own_codes in enumerate(codes):
            by_state = cells_of.get(v, [ONE_CELL])  # A certain variable is in no block.
            slots += [ZERO_CELL if code == RULED_OUT else by_state[code] for code in own_codes]
        self.cells_by_slot = np.concatenate(slots)
        self.first_cells = _starts([len(slot) for slot in slots])

        sizes = [len(own_codes) for own_codes in codes]
        self.first_slots = _starts(sizes)
        self.slots_of = np.split(np.arange(len(slots)), self.first_slots[1:])
        self.owners = np.repeat(range(len(sizes)), sizes)
        """The variable of each slot."""

    def posteriors(
        self, targets: Sequence[int], beliefs: Mapping[int, list[Floats]], known: Mapping[int, int]
    ) -> Floats:
        """The targets' posteriors end to end. `beliefs` has those of the targets' blocks, by their numbers."""
        if not targets:
            return np.empty(0)
        cells = [CONSTANTS]
        for i, blank in enumerate(self.blanks):
            cells += beliefs.get(i, blank)
        weights = np.add.reduceat(np.concatenate(cells)[self.cells_by_slot], self.first_cells)
        for v in known.keys() & targets:
            weights[self.slots_of[v]] = 0
            weights[self.slots_of[v][known[v]]] = 1
        totals = np.add.reduceat(weights, self.first_slots)
        chosen = np.concatenate([self.slots_of[v] for v in targets])
        posteriors: Floats = weights[chosen] / totals[self.owners[chosen]]
        return posteriors


def _starts(lengths: Sequence[int]) -> NDArray[np.intp]:
    """Where each of several runs of these lengths starts when they are joined end to end."""
    return np.cumsum([0, *lengths[:-1]])
