"""Which tables to multiply beforehand into one block. Nothing here touches a table."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass, replace

from bncheck.model.network import Network
from bncheck.reference.planning import Clique

HOSTS_TRIED = 8
"""A variable may be in thousands of groups, and trying them all for each would take quadratic time."""


@dataclass(frozen=True, slots=True)
class Group:
    own: Set[int]
    """The variables whose tables it holds."""
    scope: Set[int]
    """The variables of those tables."""
    private: Set[int]
    """Those that no other table mentions."""
    span: Set[int]
    """The variables of the step that will use it: its own, and those of the cliques that it has passed."""
    entries: int
    """The size of its block, with one more entry on each private variable's axis."""

    @property
    def shared(self) -> Set[int]:
        return self.scope - self.private


def grouped(network: Network, cliques: Sequence[Clique], most_entries: int) -> list[Group]:
    """The tables of the cliques' variables, in groups that have a small product and need no other elimination order."""
    grouper = _Grouper(network, most_entries)
    return grouper.without_nested(grouper.along(cliques))


class _Grouper:
    def __init__(self, network: Network, most_entries: int) -> None:
        self.families, self.sizes, self.most_entries = network.families, network.sizes, most_entries
        self.mentions: list[set[int]] = [set() for _ in self.sizes]
        """For each variable, the variables whose tables mention it."""
        for v, family in enumerate(self.families):
            for u in family:
                self.mentions[u].add(v)

    def along(self, cliques: Sequence[Clique]) -> list[Group]:
        """Group the tables that the order brings together.

        A table waits at the first of its variables to be eliminated. Whatever waits there is packed into
        groups, and one that has room for the whole clique moves on to the next of the clique's variables.
        """
        rank = {clique.variable: i for i, clique in enumerate(cliques)}
        waiting: defaultdict[int, list[Group]] = defaultdict(list)
        for v in sorted(rank):
            family = self.families[v]
            waiting[min(rank[u] for u in family)].append(self._group({v}, set(family), set(family)))
        finished = []
        for i, clique in enumerate(cliques):
            groups = self._packed(waiting.pop(i, []))
            if groups:
                moved = replace(groups[-1], span=groups[-1].span | clique.scope)
                if self._fits(moved):
                    groups.pop()
                    later = [rank[v] for v in clique.scope if v != clique.variable]
                    waiting[min(later, default=len(cliques))].append(moved)
            finished += groups
        return finished + self._packed(waiting[len(cliques)])  # What is left of each disconnected part.

    def without_nested(self, groups: Iterable[Group]) -> list[Group]:
        """Join each group to another that has all its shared variables, if there is room."""
        kept: list[Group] = []
        holders: defaultdict[int, list[int]] = defaultdict(list)  # The kept groups that share each variable.
        for group in sorted(groups, key=lambda group: len(group.shared), reverse=True):
            candidates = min((holders[v] for v in group.shared), key=len, default=[])
            hosts = [i for i in candidates[-HOSTS_TRIED:] if self._takes_in(kept[i], group)]
            if hosts:
                kept[hosts[0]] = self._joined(kept[hosts[0]], group)
            else:
                for v in group.shared:
                    holders[v].append(len(kept))
                kept.append(group)
        return kept

    def _takes_in(self, host: Group, group: Group) -> bool:
        if not group.shared <= host.scope:
            return False
        return self._joined(host, group).entries <= max(self.most_entries, host.entries)

    def _packed(self, groups: Iterable[Group]) -> list[Group]:
        """The groups from the largest down, each joined to the one before it if there is room."""
        packed: list[Group] = []
        for group in sorted(groups, key=lambda group: group.entries, reverse=True):
            if packed:
                joined = self._joined(packed[-1], group)
                if self._fits(joined):
                    packed[-1] = joined
                    continue
            packed.append(group)
        return packed

    def _fits(self, group: Group) -> bool:
        step_entries = math.prod([self.sizes[v] for v in group.span - group.private])
        return max(group.entries, step_entries) <= self.most_entries

    def _joined(self, one: Group, other: Group) -> Group:
        return self._group({*one.own, *other.own}, {*one.scope, *other.scope}, {*one.span, *other.span})

    def _group(self, own: Set[int], scope: Set[int], span: Set[int]) -> Group:
        private = {v for v in own if self.mentions[v] <= own}
        entries = math.prod([self.sizes[v] + 1 if v in private else self.sizes[v] for v in scope])
        return Group(own=own, scope=scope, private=private, span=span, entries=entries)
