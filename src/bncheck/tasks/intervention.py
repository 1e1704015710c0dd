"""The task `intervention`: posteriors after do()."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from bncheck.model.network import Network
from bncheck.tasks.common import regions
from bncheck.tasks.common.cases import draw_worlds, pick, pick_one, state_that_never_occurs
from bncheck.tasks.common.posterior import PosteriorTask
from bncheck.tasks.common.questions import Query
from bncheck.tasks.common.task import Rng


class Scenario(NamedTuple):
    """How many variables are set and observed, among the target's parents and anywhere in the network."""

    set_parents: int = 0
    set_anywhere: int = 0
    observed_parents: int = 0
    observed_anywhere: int = 0


SCENARIOS = {
    "a cause is set": Scenario(set_parents=1),
    "any variable is set": Scenario(set_anywhere=1),
    "two causes are set": Scenario(set_parents=2),
    "a cause and another variable are set": Scenario(set_parents=1, set_anywhere=1),
    "one cause is set and another observed": Scenario(set_parents=1, observed_parents=1),
    "a cause is set, with evidence anywhere": Scenario(set_parents=1, observed_anywhere=1),
    "any variable is set, with a cause observed": Scenario(set_anywhere=1, observed_parents=1),
    "two are set and two observed": Scenario(set_parents=2, observed_parents=1, observed_anywhere=1),
}
REPEATS = 2


class InterventionTask(PosteriorTask):
    name = "intervention"
    about = "posteriors after do(), with and without evidence"
    parts = ("targets", "given", "do")

    def draw(self, network: Network, rng: Rng) -> list[Query]:
        if len(network) < 2:
            return []
        effects = [v.name for v in network if v.parents]
        questions = [
            self._play(scenario, network, pick_one(rng, effects or network.names), rng)
            for scenario in SCENARIOS.values()
            for _ in range(REPEATS)
        ]
        # Seeing an effect says something about its cause, and setting it does not.
        for effect in pick(rng, effects, REPEATS):
            cause, state = pick_one(rng, network[effect].parents), pick_one(rng, network[effect].states)
            questions.append(Query(self.name, (cause,), do={effect: state}))
        for _ in range(REPEATS):
            questions += [*self._around_a_setting(network, rng), *self._against_a_zero(network, rng)]
        return questions

    def _play(self, scenario: Scenario, network: Network, target: str, rng: Rng) -> Query:
        taken = {target}

        def take(parents: int, anywhere: int) -> list[str]:
            """Where the target has too few parents left, other variables stand in."""
            near = [name for name in pick(rng, network[target].parents) if name not in taken][:parents]
            far = [name for name in pick(rng, network.names) if name not in taken and name not in near]
            chosen = [*near, *far][: parents + anywhere]
            taken.update(chosen)
            return chosen

        forced = take(scenario.set_parents, scenario.set_anywhere)
        observed = take(scenario.observed_parents, scenario.observed_anywhere)
        do = {name: pick_one(rng, network[name].states) for name in forced}
        return self._question(network, target, do, observed, rng)

    def _question(
        self, network: Network, target: str, do: Mapping[str, str], observed: Sequence[str], rng: Rng
    ) -> Query:
        """The evidence is drawn after the intervention, so it is possible."""
        (world,) = draw_worlds(network.do(do), rng, 1)
        return Query(self.name, (target,), {name: world[name] for name in observed}, do)

    def _around_a_setting(self, network: Network, rng: Rng) -> Iterator[Query]:
        """Evidence above the set variable, below it, and on both sides."""
        inner = [v.name for v in network if v.parents and regions.children(network)[v.name]]
        if not inner:
            return
        forced = pick_one(rng, inner)
        do = {forced: pick_one(rng, network[forced].states)}
        above = pick_one(rng, regions.ancestry(network, network[forced].parents))
        below = pick_one(rng, _descendants(network, forced))
        # Evidence below bears on its other causes, but must not reach back through the set variable.
        rivals = [name for name in regions.ancestry(network, [below]) if name not in (forced, below)]
        yield self._question(network, below, do, [above], rng)
        yield self._question(network, pick_one(rng, rivals), do, [below], rng)
        free = [name for name in network.names if name not in (above, forced, below)]
        if free:
            target = pick_one(rng, [name for name in rivals if name != above] or free)
            yield self._question(network, target, do, [above, below], rng)

    def _against_a_zero(self, network: Network, rng: Rng) -> Iterator[Query]:
        """A variable is set to a state that never occurs, or never with its parents as they are observed.

        Conditioning on that state, as an adjustment formula does, would divide by zero.
        """
        causes = [v for v in network if regions.children(network)[v.name]]
        if do := state_that_never_occurs(causes, rng):
            (name,) = do
            yield Query(self.name, (pick_one(rng, _descendants(network, name)),), do=do)
        (world,) = draw_worlds(network, rng, 1)
        for name in pick(rng, [v.name for v in causes if v.parents]):
            given = {parent: world[parent] for parent in network[name].parents}
            row = network[name].table[tuple(network[parent].code(given[parent]) for parent in given)]
            if not row.all():
                do = {name: network[name].states[rng.choice(np.flatnonzero(row == 0))]}
                yield Query(self.name, (pick_one(rng, _descendants(network, name)),), given, do)
                return


def _descendants(network: Network, name: str) -> list[str]:
    below = {name}
    for variable in (network.variables[i] for i in network.order):
        if not below.isdisjoint(variable.parents):
            below.add(variable.name)
    return [other for other in network.names if other in below and other != name]
