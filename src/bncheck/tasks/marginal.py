"""The task `marginal`: the posterior of each target."""

import itertools
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from bncheck import reference
from bncheck.backends.manifest import Engine
from bncheck.errors import OutOfReach
from bncheck.model.network import Floats, Network
from bncheck.tasks.common import regions, scenarios
from bncheck.tasks.common.cases import DrawnCase, distinct_cases, draw_cases, impossible_case, new_seed, pick
from bncheck.tasks.common.posterior import PosteriorTask, PosteriorTrial
from bncheck.tasks.common.query import HUNTED_TARGETS
from bncheck.tasks.common.questions import Query
from bncheck.tasks.common.regions import PART_ENTRIES, PART_VARIABLES
from bncheck.tasks.common.samples import HUNTED_IMPOSSIBLE
from bncheck.tasks.common.task import Demand, Rng, Truth, Workload, judging_method

RANDOM_CASES = 16
HUNTED_CASES = 36
HUNTED_CHANGES = 0.3
"""The share of a hunt's rounds that end with changing evidence."""
TARGET_BUDGET = 1500
"""Targets times variables in a question with evidence. Some libraries answer one target at a time."""
LEAST_TARGETS = 3
LONG_BATCH = 300
"""Past the lengths at which a library is likely to split a batch, up to 256."""
SAMPLED_CASES = 6
"""About how many of the cases an engine that samples is asked."""
SOLVED_TOGETHER = 2000
"""The reference computes every target of a batch in each of its cases, so batches are kept this short."""
FEW_QUESTIONS, FEW_CASES = 150, 10
"""Fewer than this are solved one at a time, each on its own part of the network. A user's cases have much in common,
so a batch pays sooner."""
BATCH_CASES = 100


class MarginalTask(PosteriorTask):
    name = "marginal"
    about = "the posterior of each variable"
    default = True
    takes = "cases"
    gives_marginals = True

    def draw(self, network: Network, rng: Rng) -> list[Query]:
        most = max(LEAST_TARGETS, TARGET_BUDGET // len(network))
        cases = [
            *scenarios.changing_evidence(network, rng),
            *scenarios.priors(network),
            *scenarios.tie_breakers(network, rng),
            *scenarios.far_apart(network, rng),
            *scenarios.without_loops(network, rng, most),
            *scenarios.every_variable_observed(network, rng, most),
        ]
        drawn = draw_cases(network, rng, RANDOM_CASES)
        cases += [DrawnCase(free[:most], given) for free, given in drawn if given]
        return [replace(question, alone=True) for question in self._questions(cases, rng)]

    def draw_at_scale(self, network: Network, rng: Rng) -> tuple[Network, list[Query]]:
        part = regions.small_part(network, PART_VARIABLES, PART_ENTRIES)
        questions = self._questions(scenarios.many(part, rng, LONG_BATCH), rng)
        return part, [replace(question, auxiliary=True) for question in questions]

    def _questions(self, cases: Iterable[DrawnCase], rng: Rng) -> list[Query]:
        return [Query(self.name, tuple(free), given, seed=new_seed(rng)) for free, given in cases if free]

    def cheaper(self, network: Network, question: Query, rng: Rng) -> list[Query]:
        """Targets that are too many to afford together, even with evidence, are asked for in halves."""
        found = super().cheaper(network, question, rng)
        lost = [name for name in question.targets if not any(name in each.targets for each in found)]
        if len(question.targets) > 1:
            for half in filter(None, (lost[: len(lost) // 2], lost[len(lost) // 2 :])):
                found += self.cheaper(network, replace(question, targets=tuple(half)), rng)
        return found

    def suited(self, trials: list[PosteriorTrial], engine: Engine) -> list[PosteriorTrial]:
        """A sampler gets a few likely cases, and whichever others it takes to ask for every variable."""
        if not engine.samples:
            return trials
        likely = [trial for trial in super().suited(trials, engine) if not trial.question.auxiliary]
        questions = [trial.question for trial in likely]
        with_evidence = [question for question in questions if question.given]
        chosen = set(with_evidence[:: max(1, len(with_evidence) // SAMPLED_CASES)])
        covered: set[str] = set()
        for question in sorted(
            questions, key=lambda question: (bool(question.given), -len(question.targets))
        ):
            if not covered.issuperset(question.targets):
                covered.update(question.targets)
                chosen.add(question)
        return [trial for trial in likely if trial.question in chosen]

    def solve_all(self, network: Network, questions: Sequence[Query]) -> list[Truth[Floats]]:
        are_drawn = all(question.case is None for question in questions)
        if len(questions) < (FEW_QUESTIONS if are_drawn else FEW_CASES) and len(network) > PART_VARIABLES:
            return super().solve_all(network, questions)
        truths: list[Truth[Floats]] = []
        for start in range(0, len(questions), SOLVED_TOGETHER):
            batch = questions[start : start + SOLVED_TOGETHER]
            try:
                truths += _solve_together(network, batch)
            except OutOfReach:  # One question at a time needs only its own part of the network.
                truths += super().solve_all(network, batch)
        return truths

    def draw_varied(self, network: Network, rng: Rng) -> list[Query]:
        cases = draw_cases(network, rng, HUNTED_CASES)
        return self._questions((DrawnCase(free[:HUNTED_TARGETS], given) for free, given in cases), rng)

    def draw_extreme(self, network: Network, engine: Engine, rng: Rng) -> list[Query]:
        if not engine.samples:
            changes = scenarios.changing_evidence(network, rng) if rng.random() < HUNTED_CHANGES else ()
            singly = [replace(question, alone=True) for question in self._questions(changes, rng)]
            return [*self.extreme_queries(network, rng), *singly]
        case = impossible_case(network, rng) if rng.random() < HUNTED_IMPOSSIBLE else None
        return [Query(self.name, (case.free[0],), case.given, seed=new_seed(rng))] if case else []

    def workloads(self) -> list[Workload]:
        return [
            Workload(
                name="one-target",
                task=self.name,
                about="one variable's posterior, one case at a time",
                draw=self._one_target,
                default=True,
            ),
            Workload(
                name="all-marginals",
                task=self.name,
                about="every posterior, one case at a time",
                draw=self._all_marginals,
                default=True,
            ),
            Workload(
                name="batch",
                task=self.name,
                about="one variable's posterior for many cases at once",
                draw=self._batches,
                axis="cases",
                usual_size=lambda _: BATCH_CASES,
                default=True,
            ),
        ]

    def _one_target(self, network: Network, demand: Demand, rng: Rng) -> list[Query]:
        if demand.own:
            return [replace(own, targets=(target,)) for own in demand.own for target in own.targets]
        cases = distinct_cases(network, rng, demand.calls, demand.observed)
        return [self._timed(network, given, rng, targets=1) for given in cases]

    def _all_marginals(self, network: Network, demand: Demand, rng: Rng) -> list[Query]:
        if demand.own:
            return [replace(own, targets=tuple(_unobserved(network, own.given))) for own in demand.own]
        cases = distinct_cases(network, rng, demand.calls, demand.observed)
        return [self._timed(network, given, rng) for given in cases]

    def _batches(self, network: Network, demand: Demand, rng: Rng) -> list[Query]:
        calls = max(demand.calls, math.ceil(len(demand.own) / demand.size))
        count = calls * demand.size
        if demand.own:  # They start again to fill the last batch, or to give enough calls for a median.
            return [replace(own) for own in itertools.islice(itertools.cycle(demand.own), count)]
        cases = distinct_cases(network, rng, count, demand.observed)
        # A small network has fewer distinct cases than the batches need.
        return [self._timed(network, cases[i % len(cases)], rng, targets=1) for i in range(count)]

    def _timed(self, network: Network, given: dict[str, str], rng: Rng, targets: int | None = None) -> Query:
        free = _unobserved(network, given)
        asked = pick(rng, free, targets) if targets else free
        return Query(self.name, tuple(asked), given, seed=new_seed(rng))


def _unobserved(network: Network, given: Mapping[str, str]) -> list[str]:
    return [name for name in network.names if name not in given]


def _solve_together(network: Network, questions: Sequence[Query]) -> list[Truth[Floats]]:
    cases = network.encode([question.given for question in questions])
    targets = [question.targets for question in questions]
    rows, found = reference.posteriors_of(network, cases, targets, judging_method(network, len(cases)))
    return [Truth(row, found.method, log) for row, log in zip(rows, found.log_evidence.tolist(), strict=True)]
