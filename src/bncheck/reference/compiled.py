"""What is kept with a network that is asked one case after another, and when that pays.

The network is pruned, its tables are merged into blocks, and one plan eliminates what the blocks share.
"""

import math
from collections.abc import Collection, Container, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from bncheck.errors import OutOfReach
from bncheck.model.keeping import per_network
from bncheck.model.network import Floats, Network
from bncheck.reference.arithmetic import Array
from bncheck.reference.blocks import Block, blocks_of
from bncheck.reference.elimination import backward, made_from
from bncheck.reference.factors import Factor
from bncheck.reference.kept_plan import PLANNING_COST, KeptPlan, Target, too_wide
from bncheck.reference.planning import ancestral, order, result_entries
from bncheck.reference.pruning import RULED_OUT, pruned
from bncheck.reference.readout import Readout

REPAID_AFTER = 2
"""Compiling takes about as long as planning afresh for the whole network this many times."""
EXPECTED_CASES = 50
"""The search for a better order may take as long as it would save in this many cases."""
EVIDENCE_SAVES = 10
"""Usual evidence makes a costly order at most this many times as quick."""
LIKELIHOOD_COST = 100_000
"""Making a block again with a likelihood in it, on the scale of PLANNING_COST."""

Answer = tuple[Floats, float]
"""The targets' posteriors end to end, and the log of P(evidence)."""


@dataclass(slots=True)
class _Case:
    """The evidence, as it applies to the blocks."""

    known: Mapping[int, int]
    blocks: list[Block]
    """With the likelihoods multiplied in."""
    rows: list[int]
    """The row of each block."""
    allowed: list[slice]
    """The states of each variable."""

    def factors(self) -> list[Factor]:
        return [block.factor(row, self.allowed) for block, row in zip(self.blocks, self.rows, strict=True)]


class Compiled:
    """A network's blocks, and the plan that eliminates their shared variables. Threads can share it.

    It runs on float64 only. Making or asking it raises FloatingPointError if a product could underflow,
    and OutOfReach past the limits.
    """

    def __init__(self, network: Network) -> None:
        smaller = pruned(network)
        self.kept_states = smaller.kept_states
        self.new_codes = [smaller.new_codes(v) for v in range(len(network))]
        sizes = smaller.network.sizes
        uncertain = [family for v, family in enumerate(smaller.network.families) if sizes[v] > 1]
        cliques = order(uncertain, sizes, cases=EXPECTED_CASES)
        if too_wide(cliques):
            raise OutOfReach("The network is too wide for one plan to serve every case.")
        # If most cases will get an order of their own, tables that were merged along this one would spoil it.
        merge = result_entries(cliques, sizes) <= EVIDENCE_SAVES * PLANNING_COST * len(cliques)
        self.blocks = blocks_of(smaller.network, cliques, merge=merge)
        self.kept_plan = KeptPlan([block.shared for block in self.blocks], sizes, cliques)
        self.readout = Readout(self.blocks, self.new_codes)
        self.home = [0] * len(network)
        """The block that takes each variable's evidence and gives its posterior. Any serves a certain one."""
        for i, block in enumerate(self.blocks):
            for v in block.private + block.reported:
                self.home[v] = i

    def break_even(self, known: Container[int], likelihoods: int) -> float:
        """For how many variables a fresh plan takes as long as this network takes for the case."""
        cost = self.kept_plan.cost(known)
        if cost >= self.kept_plan.planning_cost:
            # The case gets its own order for all the blocks. That pays only if a fresh plan needs every table.
            cost = PLANNING_COST * len(self.home)
        return (cost + LIKELIHOOD_COST * likelihoods) / PLANNING_COST

    def marginals(
        self, targets: Sequence[int], known: Mapping[int, int], likelihoods: Mapping[int, Floats]
    ) -> Answer:
        """No weight of a likelihood may exceed 1."""
        case = self._case(known, likelihoods)
        if case is None:
            return self._impossible(targets)
        if len(self.blocks) == 1:
            return self._by_looking_up(case, targets)
        if len(targets) == 1 and self._is_open(targets[0], known):
            return self._by_one_pass(case, targets[0])
        return self._by_both_passes(case, targets)

    def _case(self, known: Mapping[int, int], likelihoods: Mapping[int, Floats]) -> _Case | None:
        """None if it observes a state that never occurs."""
        blocks, rows, allowed = self.blocks.copy(), [0] * len(self.blocks), [slice(None)] * len(self.home)
        for v, weights in likelihoods.items():
            home = self.home[v]
            blocks[home] = blocks[home].weighted(v, weights.take(self.kept_states[v]))
        for v, state in known.items():
            home, code = self.home[v], self.new_codes[v][state]
            if code == RULED_OUT:
                return None
            if v in blocks[home].offsets:
                rows[home] += blocks[home].offsets[v][code]
            else:
                allowed[v] = slice(code, code + 1)
        return _Case(known, blocks, rows, allowed)

    def _by_looking_up(self, case: _Case, targets: Sequence[int]) -> Answer:
        """If the network fits in one block, nothing is left to eliminate: each row is one probability."""
        (block,), (row,) = case.blocks, case.rows
        total = block.rows.item(row)
        if not total:
            return self._impossible(targets)
        posteriors: list[float] = []
        for v in targets:
            if self._is_open(v, case.known):
                weights = [block.rows.item(row + offset) for offset in block.offsets[v]]
                posteriors += self._posterior(v, weights)
            else:
                settled = case.known.get(v, self.kept_states[v][0])
                posteriors += [float(state == settled) for state in range(len(self.new_codes[v]))]
        return np.array(posteriors), math.log(total)

    def _by_one_pass(self, case: _Case, target: int) -> Answer:
        """Sum out everything but the target."""
        home, factors = self.home[target], case.factors()
        factors[home] = case.blocks[home].factor_with(target, case.rows[home], case.allowed)
        summed = self.kept_plan.forward(factors, case.known, Target(variable=target, factor=home))
        weights = summed.result.values.tolist()
        if not any(weights):
            return self._impossible([target])
        return np.array(self._posterior(target, weights)), _log(math.fsum(weights), summed.exponent)

    def _by_both_passes(self, case: _Case, targets: Sequence[int]) -> Answer:
        """Sum out everything, and read the targets' blocks from their derivatives."""
        summed = self.kept_plan.forward(case.factors(), case.known)
        total = float(summed.result.values)
        if not total:
            return self._impossible(targets)
        wanted = {self.home[v] for v in targets}
        derivatives = backward(summed, made_from(summed.plan, wanted))
        beliefs = {i: case.blocks[i].beliefs(case.rows[i], case.allowed, derivatives[i]) for i in wanted}
        return self.readout.posteriors(targets, beliefs, case.known), _log(total, summed.exponent)

    def _is_open(self, variable: int, known: Container[int]) -> bool:
        """Whether it is neither observed nor certain."""
        return variable not in known and len(self.kept_states[variable]) > 1

    def _posterior(self, variable: int, weights: Sequence[float]) -> list[float]:
        """From weights for the states that can occur."""
        total = math.fsum(weights)
        return [0.0 if code == RULED_OUT else weights[code] / total for code in self.new_codes[variable]]

    def _impossible(self, targets: Sequence[int]) -> Answer:
        return np.full(sum(len(self.new_codes[v]) for v in targets), np.nan), -math.inf


def _log(value: float, exponent: Array | int) -> float:
    """`arithmetic.log` of one positive float, without NumPy's overhead."""
    return math.log(value) + float(exponent) * math.log(2)


@dataclass
class _History:
    planned: int = 0
    """The variables that were planned afresh. Threads may lose a count, which only delays compiling."""


@per_network
def _history(network: Network) -> _History:
    return _History()


@per_network
def _compiled(network: Network) -> Compiled | None:
    try:
        return Compiled(network)
    except (OutOfReach, FloatingPointError):
        return None


def worthwhile(
    network: Network, targets: Sequence[int], known: Mapping[int, int], weighted: Collection[int]
) -> Compiled | None:
    """The compiled network, unless a fresh plan for the ancestors of the targets and the evidence is quicker.

    Each call counts as a question. A network is compiled only after fresh plans have taken about as long as
    compiling will, so a few questions never pay for it.
    """
    involved = [*targets, *known, *weighted]
    history = _history(network)
    if history.planned < REPAID_AFTER * len(network):
        history.planned += len(ancestral(network, involved))
        return None
    compiled = _compiled(network)
    if compiled is None:
        return None
    break_even = compiled.break_even(known, len(weighted))
    # The involved variables often settle it, with no search for their ancestors.
    if break_even <= len(involved) or break_even <= len(ancestral(network, involved)):
        return compiled
    return None
