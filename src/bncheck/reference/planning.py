"""What to multiply in which order, and what it will cost. Nothing here touches a table."""

import functools
import heapq
import itertools
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence, Set
from dataclasses import dataclass
from typing import NamedTuple

from bncheck.model.network import Network
from bncheck.reference.factors import CASE
from bncheck.reference.layouts import Scope

WORTH_REPLANNING = 20_000
"""Entries for each variable, above which another order is tried."""
SEARCH_ENTRIES = 50
"""Factors up to this size are multiplied as they come: a better order would save less than it takes to find."""
MAX_SEARCH = 12
"""The best pair to multiply is sought among at most this many factors, since every pair is tried."""
MAX_WIDTH = 40
"""An order ends at the first variable with more neighbours than this: its table could never be built."""


@dataclass(frozen=True)
class Cost:
    """The largest table of an elimination without evidence."""

    width: int
    """Its variables, less one. Variables with one state do not count."""
    entries: int

    @property
    def lower_bound(self) -> bool:
        """Whether planning gave up at this table, so that later ones may be larger still."""
        return self.width > MAX_WIDTH


class Clique(NamedTuple):
    """A variable, and the table that it spans with its neighbours when it is eliminated."""

    variable: int
    scope: Set[int]
    entries: int
    fills: bool
    """Whether it joins variables that shared no factor before."""


class Step(NamedTuple):
    """Multiply two earlier factors into the one numbered `made`, and sum out all but `keep`.

    The left one is not the larger.
    """

    left: int
    right: int
    made: int
    keep: frozenset[int]


class Plan(NamedTuple):
    steps: list[Step]
    rest: list[int]
    """The factors that no step uses."""
    rest_scopes: list[Scope]
    entries: int
    """The size of all factors together, for one case."""
    products: list[int]
    """The multiplications of each step, for one case."""


def cost(network: Network) -> Cost:
    """How hard exact inference is on this structure."""
    sizes = network.sizes
    cliques = order([[v for v in family if sizes[v] > 1] for family in network.families], sizes)
    return Cost(
        width=max((len(clique.scope) - 1 for clique in cliques), default=0),
        entries=max((clique.entries for clique in cliques), default=1),
    )


def ancestral(network: Network, variables: Iterable[int]) -> list[int]:
    """The variables and their ancestors. The tables of all others sum to 1, and can be left out."""
    found = set(variables)
    queue = list(found)
    for v in queue:
        new = [parent for parent in network.families[v] if parent not in found]
        found.update(new)
        queue += new
    return sorted(found)


def order(
    scopes: Sequence[Iterable[int]], sizes: Sequence[int], keep: Set[int] = frozenset(), cases: int = 1
) -> list[Clique]:
    """An elimination order for all variables but `keep`, by variants of min-fill.

    No variant is best on every network, so more are tried while the work to come is worth it.
    """
    work = functools.partial(result_entries, sizes=sizes)
    best = _greedy(_Graph(scopes), sizes, keep, per_state=True)
    for weights, per_state in ((None, False), (sizes, True)):
        if cases * work(best) <= WORTH_REPLANNING * len(best):
            break
        if len({sizes[clique.variable] for clique in best}) <= 1:
            break  # The variants differ only in weighing sizes.
        best = min(best, _greedy(_Graph(scopes, weights), sizes, keep, per_state=per_state), key=work)
    return best


def result_entries(cliques: Iterable[Clique], sizes: Sequence[int]) -> int:
    """The entries of the tables that an order makes. The time goes with these more than with the products."""
    return sum(clique.entries // sizes[clique.variable] for clique in cliques)


def _greedy(graph: "_Graph", sizes: Sequence[int], keep: Set[int], *, per_state: bool) -> list[Clique]:
    """Always eliminate the variable with the least fill, and of those the one with the smallest table."""
    near, fills = graph.near, graph.fills
    size = sizes.__getitem__

    def score(v: int) -> tuple[float, int, int]:
        clique = near[v]
        if len(clique) > MAX_WIDTH + 1:
            return math.inf, 0, v
        fill = fills[v] / size(v) if per_state else fills[v]
        return fill, math.prod(map(size, clique)), v

    scores = {v: score(v) for v in near if v not in keep}
    heap = sorted(scores.values())
    cliques = []
    while scores:
        best = heapq.heappop(heap)
        fill, _, v = best
        if scores.get(v) != best:  # The variable has been scored again since.
            continue
        cliques.append(Clique(v, near[v], math.prod(map(size, near[v])), fill > 0))
        if fill == math.inf:
            break
        del scores[v]
        for u in graph.eliminate(v):
            if u in scores:
                scores[u] = score(u)
                heapq.heappush(heap, scores[u])
    return cliques


class _Graph:
    """Which variables share a factor, and each one's fill: the edges that are missing between its neighbours.

    With `weights`, a missing edge counts as the product of its ends' weights. The fills are kept up to date
    edge by edge, which is far quicker than counting them again.
    """

    def __init__(self, scopes: Sequence[Iterable[int]], weights: Sequence[int] | None = None) -> None:
        self.near: defaultdict[int, set[int]] = defaultdict(set)
        """For each variable, itself and its neighbours."""
        for scope in scopes:
            variables = set(scope)
            variables.discard(CASE)
            for v in variables:
                self.near[v] |= variables
        self.weight = dict.fromkeys(self.near, 1) if weights is None else weights
        self.total: Callable[[Set[int]], int] = len
        """The weight of some variables together."""
        if weights is not None:
            self.total = lambda variables: sum(map(weights.__getitem__, variables))
        self.totals = {v: self.total(clique) for v, clique in self.near.items()}
        self.fills = {v: self._fill(v) for v in self.near}

    def _fill(self, v: int) -> int:
        near, weight, total = self.near, self.weight, self.total
        clique, whole = near[v], self.totals[v]
        from_both_ends = sum([weight[u] * (whole - total(clique & near[u])) for u in clique if u != v])
        return from_both_ends // 2

    def eliminate(self, v: int) -> set[int]:
        """Join a variable's neighbours and take it out. Gives the variables whose fill or clique has changed."""
        near, fills, totals, weight = self.near, self.fills, self.totals, self.weight[v]
        neighbours = near[v] - {v}
        changed = set(neighbours)
        if fills[v]:
            for u in neighbours:
                for w in neighbours - near[u]:
                    changed |= self._join(u, w)
        for u in neighbours:
            # It is now next to all of v's clique, so the edges that v lacks are those to its other neighbours.
            fills[u] -= weight * (totals[u] - totals[v])
            totals[u] -= weight
            near[u].remove(v)
        del near[v]
        return changed

    def _join(self, u: int, w: int) -> set[int]:
        """Add an edge. Gives the variables that are next to both its ends, and so no longer miss it."""
        near, fills, totals, weight = self.near, self.fills, self.totals, self.weight
        common = near[u] & near[w]
        edge, shared = weight[u] * weight[w], self.total(common)
        for v in common:
            fills[v] -= edge
        for end, other in ((u, w), (w, u)):
            fills[end] += weight[other] * (totals[end] - weight[end] - shared)
            totals[end] += weight[other]
            near[end].add(other)
        return common


def schedule(
    scopes: Sequence[Iterable[int]],
    sizes: Sequence[int],
    cliques: Sequence[Clique],
    *,
    finish: bool,
    merged_entries: int = 0,
) -> Plan:
    """Pairwise steps that sum out the cliques' variables; with `finish`, down to a single factor.

    Of the factors that are left, one of up to `merged_entries` takes in those whose variables it has.
    """
    scheduler = _Scheduler(scopes, sizes, summed={clique.variable for clique in cliques})
    for clique in cliques:
        bucket = scheduler.buckets[clique.variable]
        if bucket:
            scheduler.multiply(bucket)
    if merged_entries and not finish:
        scheduler.merge_rest(merged_entries)
    rest = scheduler.unused()
    if finish and len(rest) != 1:
        rest = [scheduler.multiply(set(rest) or {scheduler.one})]
    return Plan(
        steps=scheduler.steps,
        rest=rest,
        rest_scopes=[tuple(scheduler.scopes[factor]) for factor in rest],
        entries=sum(scheduler.entries),
        products=scheduler.products,
    )


class _Scheduler:
    """A plan in the making. Factors are numbered: the inputs, the number 1, then each step's result."""

    def __init__(self, scopes: Sequence[Iterable[int]], sizes: Sequence[int], summed: Set[int]) -> None:
        self.size = sizes.__getitem__
        self.summed = summed
        self.one = len(scopes)  # The partner of a factor that has no other.
        self.scopes = [set(scope) - {CASE} for scope in (*scopes, ())]
        self.entries = [math.prod(map(self.size, scope)) for scope in self.scopes]
        # For each variable, the factors that mention it and that no step has used yet.
        self.buckets: defaultdict[int, set[int]] = defaultdict(set)
        for factor, scope in enumerate(self.scopes):
            for v in scope:
                self.buckets[v].add(factor)
        self.steps: list[Step] = []
        self.products: list[int] = []

    def unused(self) -> list[int]:
        used = {self.one}
        for step in self.steps:
            used.add(step.left)
            used.add(step.right)
        return [factor for factor in range(len(self.scopes)) if factor not in used]

    def multiply(self, factors: Set[int]) -> int:
        """Add the steps that multiply the factors into one, smallest first, and give that one."""
        stack = sorted(factors, key=self.entries.__getitem__, reverse=True)
        if len(stack) == 1:
            stack.append(self.one)
        large = self.entries[stack[0]] > SEARCH_ENTRIES
        while len(stack) > 1:
            if large and 2 < len(stack) <= MAX_SEARCH:
                best_pair = min(itertools.combinations(stack, 2), key=self._result_entries)
                stack.sort(key=best_pair.__contains__)  # Moves the pair to the top.
            left, right = stack.pop(), stack.pop()
            if large:
                # An extra step on an operand pays only if it is much smaller than the result.
                result = self._result_entries((left, right))
                if 2 * self.entries[left] < result:
                    left = self._absorb(left, right, stack)
                if 2 * self.entries[right] < result:
                    right = self._absorb(right, left, stack)
            stack.append(self._join(left, right))
        return stack[0]

    def merge_rest(self, most_entries: int) -> None:
        """Multiply each small unused factor into the smallest one that has all its variables, and more."""
        groups: defaultdict[frozenset[int], list[int]] = defaultdict(list)
        for factor in self.unused():
            if self.entries[factor] <= most_entries:
                groups[frozenset(self.scopes[factor])].append(factor)
        for scope in sorted(filter(None, groups), key=len):
            holders = set.intersection(*(self.buckets[v] for v in scope))
            wider = [i for i in holders if self.entries[i] <= most_entries and self.scopes[i] > scope]
            if wider:
                host = min(wider, key=self.entries.__getitem__)
                groups[frozenset(self.scopes[host])] += groups.pop(scope)
        for group in groups.values():
            functools.reduce(self._join, sorted(group, key=self.entries.__getitem__))

    def _result_scope(self, left: int, right: int) -> set[int]:
        """The variables of both factors, but for those that can be summed out now."""
        pair, summed, buckets = {left, right}, self.summed, self.buckets
        return {
            v for v in self.scopes[left] | self.scopes[right] if v not in summed or not buckets[v] <= pair
        }

    def _result_entries(self, pair: tuple[int, int]) -> int:
        return math.prod(map(self.size, self._result_scope(*pair)))

    def _join(self, left: int, right: int) -> int:
        """Add the step that multiplies two factors, and give its result."""
        if self.entries[left] > self.entries[right]:
            left, right = right, left
        made = len(self.scopes)
        both, operands, scope = self.scopes[left] | self.scopes[right], {left, right}, set()
        for v in both:  # This finds `_result_scope` in the same pass that brings the buckets up to date.
            bucket = self.buckets[v]
            bucket -= operands
            if bucket or v not in self.summed:
                bucket.add(made)
                scope.add(v)
        self.steps.append(Step(left, right, made, frozenset((*scope, CASE))))
        self.products.append(math.prod(map(self.size, both)))
        self.scopes.append(scope)
        self.entries.append(math.prod(map(self.size, scope)))
        return made

    def _absorb(self, factor: int, partner: int, waiting: list[int]) -> int:
        """Take in each small factor that alone keeps a variable from being summed out of a large product."""
        for v in self.scopes[factor]:
            if len(self.buckets[v]) > 3:  # More than this factor, its partner and one other.
                continue
            others = self.buckets[v] - {factor, partner}
            if len(others) != 1:
                continue
            other = others.pop()
            if other not in waiting and self.scopes[other] <= self.scopes[factor]:
                factor = self._join(other, factor)
        return factor
