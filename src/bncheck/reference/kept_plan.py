"""A plan that is made once, and carried out for one case after another.

Evidence cuts a variable's axis down to its one state. So every case takes the same steps, and a step is
cheaper the more is observed. The steps are carried out by the same `forward` as any other plan's.
"""

import contextlib
import functools
import math
import operator
from collections.abc import Collection, Container, Sequence
from typing import NamedTuple

from bncheck.errors import OutOfReach
from bncheck.reference.arithmetic import MAX_PRODUCTS
from bncheck.reference.elimination import Pass, eliminate, forward, made_from
from bncheck.reference.factors import CASE, Factor, restrict
from bncheck.reference.layouts import Scope
from bncheck.reference.planning import MAX_WIDTH, Clique, Plan, Step, schedule

STEP_COST = 4000
"""The calls of one step. The unit of cost is the time to compute one entry of a step's result."""
PLANNING_COST = 15_000
"""Planning for one variable, and eliminating it."""
LAYOUTS_PER_STEP = 16
"""A step's axes come in a few orders, depending on the evidence and the target."""
RECENT_TARGETS = 256
"""How many targets have their steps kept."""


class Target(NamedTuple):
    """A variable that is not to be summed out, and the number of a factor that has it."""

    variable: int
    factor: int


class KeptPlan:
    """Sums the variables out of factors that have the same scopes in every case.

    A case's factors have axes of length 1 for the variables that it knows.
    """

    def __init__(self, scopes: Sequence[Scope], sizes: Sequence[int], cliques: Sequence[Clique]) -> None:
        self.sizes = sizes
        variables = set().union(*scopes)
        self.planning_cost = PLANNING_COST * max(len(scopes), len(variables))
        """Of making an order for one case, in place of the kept one."""
        if too_wide(cliques):  # No step is kept, and every case is planned again.
            self.plan = schedule(scopes, sizes, cliques=[], finish=False)
            self.fixed_cost = self.planning_cost
        else:
            self.plan = schedule(scopes, sizes, cliques, finish=True)
            self.fixed_cost = STEP_COST * len(scopes)
        # Only for large results is it worth finding how much a case's evidence leaves of them.
        results = [tuple(step.keep - {CASE}) for step in self.plan.steps]
        self.large_results = [scope for scope in results if self._entries_of(scope, known=()) > STEP_COST]
        self.toward = functools.lru_cache(RECENT_TARGETS)(functools.partial(rerooted, self.plan, scopes))
        """The plan that ends at a target."""
        self.recall = functools.lru_cache(LAYOUTS_PER_STEP * len(scopes))(operator.call)
        """Calls a function, or gives its earlier result. `forward` finds its layouts through this."""

    def _entries_of(self, scope: Scope, known: Container[int]) -> int:
        return math.prod([self.sizes[v] for v in scope if v not in known])

    def cost(self, known: Container[int]) -> int:
        """Of the kept steps, for a case that knows these variables."""
        return self.fixed_cost + sum([self._entries_of(scope, known) for scope in self.large_results])

    def forward(
        self, factors: Sequence[Factor], known: Collection[int], target: Target | None = None
    ) -> Pass:
        """The forward pass for one case. Its result is a number, or a factor over the target's variable."""
        if self.cost(known) < self.planning_cost:
            with contextlib.suppress(OutOfReach):  # The limits count the plan without evidence.
                return forward(factors, self.toward(target) if target else self.plan, recall=self.recall)
        # The evidence leaves large cliques nearly whole. An order that is made for it avoids them.
        only_state = dict.fromkeys(known, 0)
        keep = {target.variable} if target else set()
        return eliminate([restrict(factor, only_state) for factor in factors], self.sizes, keep)


def too_wide(cliques: Sequence[Clique]) -> bool:
    """Whether an order has a clique that no case could afford, unless its evidence cuts it down."""
    return any(clique.entries > MAX_PRODUCTS or len(clique.scope) > MAX_WIDTH + 1 for clique in cliques)


def rerooted(plan: Plan, scopes: Sequence[Scope], target: Target) -> Plan:
    """The steps of a finished plan, rearranged so that the target's factor is the last to be multiplied in.

    The steps form a tree, and only those on the path from that factor to the root change. They are taken
    from the root down. Each gives the product of all that lies outside the next, over the same variables as
    the product of all inside it. So the tables are no larger than before.
    """
    on_path = made_from(plan, [target.factor])
    steps = [step for step in plan.steps if step.made not in on_path]
    *path, root = [step for step in plan.steps if step.made in on_path]
    keeps = {step.made: step.keep for step in path} | {target.factor: frozenset(scopes[target.factor])}

    def operands(step: Step) -> tuple[int, int]:
        """The one that is on the path, and the other."""
        return (step.left, step.right) if step.left in on_path else (step.right, step.left)

    _, outside = operands(root)
    for step in reversed(path):
        inside, branch = operands(step)
        left, right = (branch, outside) if branch == step.left else (outside, branch)
        steps.append(Step(left, right, made=step.made, keep=keeps[inside]))
        outside = step.made
    steps.append(Step(outside, target.factor, made=root.made, keep=frozenset([target.variable])))
    return plan._replace(steps=steps)
