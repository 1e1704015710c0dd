"""The task `intervention-sample`: random rows under hard and soft interventions."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Literal, NamedTuple

import numpy as np

from bncheck import reference
from bncheck.backends.manifest import Engine
from bncheck.errors import ImpossibleEvidence, OutOfReach
from bncheck.model.network import Codes, Floats, Network
from bncheck.tasks.common import regions
from bncheck.tasks.common.cases import (
    WEIGHT_STEPS,
    cell_states,
    draw_worlds,
    new_seed,
    pick,
    pick_one,
    state_that_never_occurs,
)
from bncheck.tasks.common.judgement import Assertion, Judgement, Symptom
from bncheck.tasks.common.posterior_samples import (
    ConditionalTrial,
    Joints,
    judge_independent,
    posterior_joints,
    require_evidence,
)
from bncheck.tasks.common.questions import Question, SampleQuestion
from bncheck.tasks.common.samples import (
    LEAST_EVIDENCE_EITHER_WAY,
    LEAST_ROWS,
    SamplingTask,
    judge_forward,
    judge_possible,
    rows_asked_for,
)
from bncheck.tasks.common.task import Demand, Rng, Truth, Workload
from bncheck.tasks.conditional_sample import ConditionalSampleTask
from bncheck.tasks.sample import SampleTask

Place = Literal["root", "leaf", "effect", "strongest effect", "parent", "child", "anywhere"]
"""Where a variable is chosen. A parent or a child is one of the first variable that the scenario sets."""


class SampleScenario(NamedTuple):
    hard: tuple[Place, ...] = ()
    soft: tuple[Place, ...] = ()
    given: tuple[Place, ...] = ()
    likelihood: tuple[Place, ...] = ()


SCENARIOS = {
    "an effect is set": SampleScenario(hard=("strongest effect",)),
    "a root is set": SampleScenario(hard=("root",)),
    "an effect and its cause are set": SampleScenario(hard=("effect", "parent")),
    "three variables are set": SampleScenario(hard=("anywhere", "anywhere", "anywhere")),
    "an effect gets a distribution": SampleScenario(soft=("strongest effect",)),
    "a root gets a distribution": SampleScenario(soft=("root",)),
    "one variable is set and two get distributions": SampleScenario(
        hard=("effect",), soft=("child", "anywhere")
    ),
    "evidence above": SampleScenario(hard=("effect",), given=("parent",)),
    "evidence below": SampleScenario(hard=("strongest effect",), given=("child",)),
    "evidence that tells of its causes": SampleScenario(hard=("leaf",), given=("strongest effect",)),
    "a likelihood above and below": SampleScenario(hard=("effect",), likelihood=("parent", "child")),
    "a likelihood above and evidence below a distribution": SampleScenario(
        soft=("effect",), given=("child",), likelihood=("parent",)
    ),
}
TIMED = SCENARIOS["an effect is set"]
ATTEMPTS = 8
"""How often a scenario is played, in the search for likely evidence."""
PILOT_ROWS = 2000
"""The sample that says how common each state is."""
COMMON = 0.05
"""A sampler that treats do() as evidence soon meets a state this common, so it is caught and does not hang."""
MOST_ROWS = 4999
"""A prime, so that a sampler that works in chunks has some rows left over."""
EFFORT_SHARE = 0.1
"""Of an engine's effort, for each of the dozen samples."""


class InterventionSampleTask(SamplingTask[Joints]):
    name = "intervention-sample"
    about = "sampling under hard and soft interventions"

    def draw(self, network: Network, rng: Rng) -> list[SampleQuestion]:
        player = ScenarioPlayer(network, rng)
        questions = []
        for scenario in SCENARIOS.values():
            attempts = (player.play(scenario) for _ in range(ATTEMPTS))
            questions.append(next((each for each in attempts if self.askable(network, each)), None))
        # These come last, since a library that rejects rows until they match never returns from them.
        for do in _settings_that_never_occur(network, rng):
            questions.append(SampleQuestion(self.name, do=do, seed=new_seed(rng)))
        return [question for question in questions if question is not None]

    def seed_tests(self, network: Network, rng: Rng) -> list[SampleQuestion]:
        do = ScenarioPlayer(network, rng).play(TIMED).do
        return [replace(question, do=do) for question in super().seed_tests(network, rng)]

    def sized(self, trial: ConditionalTrial, engine: Engine, rows: int | None) -> list[ConditionalTrial]:
        draws = EFFORT_SHARE * engine.effort / len(trial.network)
        usual = max(LEAST_ROWS, min(MOST_ROWS, int(draws * math.exp(trial.truth.log_evidence))))
        question = replace(trial.question, rows=trial.question.rows or rows or usual)
        return [replace(trial, question=question)]

    def solve(self, network: Network, question: SampleQuestion) -> Truth[Joints]:
        if not question.observed:
            return Truth({}, "statistical tests")
        return posterior_joints(question.mutilated(network), question)

    def arguments(self, network: Network, question: SampleQuestion) -> dict[str, Any]:
        names = ("do", "soft", "given", "likelihood", "rows", "seed")
        return {name: getattr(question, name) for name in names}

    def describe(self, question: SampleQuestion) -> str:
        under = f" under {question.evidence}" if question.evidence else ""
        return f"a sample of {question.rows:,} rows{under}"

    def judge(self, trial: ConditionalTrial, engine: Engine, answer: Any) -> Judgement:
        question = trial.question
        rows = rows_asked_for(trial.network, question, answer)
        require_evidence(trial.network, question, rows)
        found = _not_set(trial.network, question, rows) or _judge_rows(trial, rows)
        if found.symptom == Symptom.IMPOSSIBLE_ROW:
            # Whether a mishandled intervention reaches a zero is chance, and must not make one fault two.
            found = replace(found, symptom=Symptom.BIASED)
        if question.auxiliary or not question.evidence:
            return found
        return found.after(f"Under {question.evidence}:")

    def askable(self, network: Network, question: SampleQuestion) -> bool:
        """The contract promises likely evidence."""
        if not question.observed:
            return True
        mutilated = question.mutilated(network)
        if not regions.is_affordable(mutilated, question.likelihood, question.given):
            return False
        try:
            log_evidence = reference.joint(mutilated, (), question.given, question.likelihood).log_evidence
        except (ImpossibleEvidence, OutOfReach):
            return False
        return log_evidence > math.log(LEAST_EVIDENCE_EITHER_WAY)

    def simpler(self, network: Network, question: SampleQuestion) -> Iterator[Question]:
        if not question.variables:
            yield replace(question, task=SampleTask.name)
        if not (question.do or question.soft or question.likelihood):
            yield replace(question, task=ConditionalSampleTask.name)

    def workloads(self) -> list[Workload]:
        (forward,) = SampleTask().workloads()
        return [
            replace(forward, name=self.name, task=self.name, about=self.about, draw=_timed, default=False)
        ]


def _timed(network: Network, demand: Demand, rng: Rng) -> list[SampleQuestion]:
    player = ScenarioPlayer(network, rng)
    return [replace(player.play(TIMED), rows=demand.size) for _ in range(demand.calls)]


class ScenarioPlayer:
    """Turns scenarios into questions about one network."""

    def __init__(self, network: Network, rng: Rng) -> None:
        self.network, self.rng = network, rng
        counts = reference.counts(network, reference.sample(network, PILOT_ROWS, new_seed(rng)))
        self.shares = {
            name: count.reshape(-1, count.shape[-1]) / PILOT_ROWS
            for name, count in zip(network.names, counts, strict=True)
        }
        """How often each parent configuration occurs with each state."""
        self.effects = [v.name for v in network if v.parents]
        self.strongest = sorted(self.effects, key=lambda name: -_pull_on_parents(self.shares[name]).max())

    def play(self, scenario: SampleScenario) -> SampleQuestion:
        taken: list[str] = []
        do = self._states(self._take(scenario.hard, taken))
        soft = {name: self._distribution(name) for name in self._take(scenario.soft, taken)}
        question = SampleQuestion(InterventionSampleTask.name, do=do, soft=soft, seed=new_seed(self.rng))
        if scenario.given:
            (world,) = draw_worlds(question.mutilated(self.network), self.rng, 1)
            given = {name: world[name] for name in self._take(scenario.given, taken)}
            question = replace(question, given=given)
        likelihood = {name: self._likelihood(name) for name in self._take(scenario.likelihood, taken)}
        return replace(question, likelihood=likelihood)

    def _take(self, places: tuple[Place, ...], taken: list[str]) -> list[str]:
        """A variable for each place, which is added to those taken. Any other stands in where none fits."""
        before = len(taken)
        for place in places:
            candidates = [*self._at(place, taken), *pick(self.rng, self.network.names)]
            taken += [name for name in candidates if name not in taken][:1]
        return taken[before:]

    def _at(self, place: Place, taken: list[str]) -> list[str]:
        """The variables at a place, the best first."""
        network, children = self.network, regions.children(self.network)
        match place:
            case "root":
                return pick(self.rng, [v.name for v in network if not v.parents])
            case "leaf":  # The weakest, which leaves the strongest effect free.
                return [name for name in reversed(self.strongest) if not children[name]]
            case "effect":
                return sorted(pick(self.rng, self.effects), key=lambda name: not children[name])
            case "strongest effect":
                return sorted(self.strongest, key=lambda name: not children[name])
            case "parent":
                return pick(self.rng, network[taken[0]].parents)
            case "child":
                return pick(self.rng, children[taken[0]])
        return []

    def _states(self, names: list[str]) -> dict[str, str]:
        """The first takes the state for which setting and observing differ most, and the others their commonest.

        So a library that rejects rows until they match the settings still has rows left.
        """
        merits = {name: self.shares[name].sum(axis=0) for name in names}
        if names:
            merits[names[0]] = _pull_on_parents(self.shares[names[0]])
        return {name: self.network[name].states[int(merit.argmax())] for name, merit in merits.items()}

    def _distribution(self, name: str) -> list[float]:
        """Over half of it is on the rarest state, so that it is far from the variable's own marginal."""
        marginal = self.shares[name].sum(axis=0)
        majority = WEIGHT_STEPS * 2 // 3
        steps = self.rng.multinomial(WEIGHT_STEPS - majority, np.ones_like(marginal) / len(marginal))
        steps[marginal.argmin()] += majority
        return [int(step) / WEIGHT_STEPS for step in steps]

    def _likelihood(self, name: str) -> list[float]:
        """The commonest state gets a high weight, which keeps the evidence likely."""
        marginal = self.shares[name].sum(axis=0)
        steps = self.rng.integers(1, WEIGHT_STEPS // 2, len(marginal))
        steps[marginal.argmax()] += WEIGHT_STEPS // 2
        return [int(step) / WEIGHT_STEPS for step in steps]


def _pull_on_parents(shares: Floats) -> Floats:
    """For each state, how far observing it moves the parents' distribution. A rare state gets -1."""
    marginal = shares.sum(axis=0)
    common = marginal >= min(COMMON, marginal.max())
    moved = shares[:, common] / marginal[common] - shares.sum(axis=1, keepdims=True)
    pull = np.full(len(marginal), -1.0)
    pull[common] = np.abs(moved).sum(axis=0)
    return pull


def _settings_that_never_occur(network: Network, rng: Rng) -> Iterator[dict[str, str]]:
    """As far as the tables have zeros: a state that its parents' states rule out, and one that all do."""
    ruled_out = [v.name for v in network if v.parents and not v.table.all()]
    if ruled_out:
        variable = network[pick_one(rng, ruled_out)]
        yield cell_states(network, variable, rng.choice(np.argwhere(variable.table == 0)))
    if never := state_that_never_occurs(network, rng):
        yield never


def _not_set(network: Network, question: SampleQuestion, rows: Codes) -> Judgement | None:
    """The failure, if a variable that was set to a state has another in some row."""
    for name, state in question.do.items():
        code = network[name].code(state)
        others = int((rows[:, network.position(name)] != code).sum())
        if others:
            return Judgement(
                "wrong",
                f"{name} is not {state} in {others:,} of {len(rows):,} drawn rows.",
                error=others / len(rows),
                symptom=Symptom.NOT_SET,
                asked=f"the rows in which {name} is not {state}",
                expected=0,
                got=others,
                assertion=Assertion(f"(answer[{name!r}] != {code}).sum()", "got == 0"),
            )
    return None


def _judge_rows(trial: ConditionalTrial, rows: Codes) -> Judgement:
    mutilated = trial.question.mutilated(trial.network)
    if trial.question.auxiliary:
        return judge_possible(mutilated, rows)
    if trial.question.observed:
        return judge_independent(replace(trial, network=mutilated), rows)
    return judge_forward(mutilated, rows)
