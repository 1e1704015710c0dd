"""An example is an engine, a network and questions. A failure is what went wrong in one."""

import re
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bncheck.backends.driver import Status
from bncheck.backends.manifest import Engine
from bncheck.harness.runner import Runner
from bncheck.harness.trials import AnyTrial, sized, solve
from bncheck.hunting.metamorphic import RELATIONS
from bncheck.model.network import Network
from bncheck.results.result import Finding
from bncheck.tasks.common.judgement import ACCEPTED, Symptom
from bncheck.tasks.common.questions import FileQuestion, Question
from bncheck.tasks.common.regions import is_affordable, is_dense
from bncheck.tasks.common.samples import least_evidence
from bncheck.tasks.common.task import Trial, Truth
from bncheck.tasks.common.traits import Trait, traits

Key = tuple[str, ...]

REPEATED = 1e-13
"""Two answers this close, relatively, differ only by the order of their sums."""
MESSAGE_WORDS = 5
"""An exception is known by so many first words, since the rest names this example's variables."""
_WRONG_VALUE = (Symptom.MISMATCH, Symptom.ROUNDING, Symptom.NOT_THE_BEST, Symptom.NOT_A_DISTRIBUTION)
_EXTREMES = (Trait.IMPOSSIBLE_EVIDENCE, Trait.UNDERFLOW)
"""A library that has no guard against one of these fails on it in many engines, and in many ways."""
_HISTORIES = (Trait.AFTER_REFUSAL, Trait.AFTER_VIRTUAL_EVIDENCE)
"""An engine that such a call has corrupted fails in many ways."""
_INCIDENTAL = (Trait.DISCONNECTED, Trait.LOOPS, Trait.OBSERVED_TARGET, Trait.EVIDENCE, Trait.PRIOR)
"""Traits that survive shrinking by chance. Any other that survives points to a cause of its own."""
_AFTER_OTHERS = "after other questions"


@dataclass(frozen=True)
class Example:
    engine: Engine
    network: Network
    questions: tuple[Question, ...]
    relation: str = ""
    """A metamorphic relation. With one, the engine is held to its own answers as well as to the reference."""


@dataclass(frozen=True, eq=False)
class Failure:
    example: Example
    finding: Finding
    asked: tuple[Question, ...]
    """The questions as they were put, with their sample sizes."""
    position: int
    """Which of them failed."""
    statuses: tuple[Status, ...] = ()
    """What came of each. It may be left out if none before the failure raised."""

    @property
    def question(self) -> Question:
        question: Question = self.finding.trial.question
        return question

    @property
    def is_stall(self) -> bool:
        """Whether the engine ran out of time or memory."""
        return self.finding.judgement.verdict in ("timeout", "memory")

    @cached_property
    def traits(self) -> list[str]:
        return [str(trait) for trait in traits(self.finding.trial)]

    @property
    def telling_traits(self) -> Key:
        return tuple(trait for trait in self.traits if trait not in _INCIDENTAL)

    @property
    def extremes(self) -> Key:
        return tuple(trait for trait in self.traits if trait in _EXTREMES)

    @property
    def history(self) -> Key:
        """The kind of earlier call to which the failure is due."""
        return tuple(trait for trait in self.traits if trait in _HISTORIES)

    @property
    def form(self) -> Key:
        """The format and the form of a file that is not written in bncheck's own way."""
        if isinstance(self.question, FileQuestion) and self.question.form:
            return self.question.format, self.question.form
        return ()

    @property
    def place(self) -> str:
        """Where an exception was raised, if one was."""
        return self.finding.outcome.place

    @cached_property
    def mode(self) -> Key:
        """The verdict and the rough symptom, or else the history. Shrinking keeps it."""
        if self.history:
            return self.history
        judgement = self.finding.judgement
        symptom = str(Symptom.MISMATCH if judgement.symptom in _WRONG_VALUE else judgement.symptom)
        words = re.findall(r"\b[A-Za-z]{3,}\b", self.finding.outcome.message)
        if judgement.verdict == "error" and len(words) >= MESSAGE_WORDS:
            symptom = " ".join(words[:MESSAGE_WORDS])
        return judgement.verdict, symptom

    @property
    def signature(self) -> Key:
        """Minimal failures with the same signature have one cause. An extreme or an exception says enough."""
        if self.history:
            return self.example.engine.name, *self.history
        if self.extremes:
            return self.extremes
        verdict, symptom = self.mode
        if verdict == "error" and "died" not in symptom:
            return *self.mode, self.place, *self.form
        engine = self.example.engine
        # What one call leaves behind for the next is shared by the engines that are called the same way.
        where = (engine.class_name, _AFTER_OTHERS) if len(self.asked) > 1 else (engine.name,)
        return *where, self.question.task, *self.mode, *self.telling_traits

    @property
    def may_be_stateful(self) -> bool:
        """Whether its signature rests on other questions, which only shrinking shows that it needs."""
        return _AFTER_OTHERS in self.signature


class Run(NamedTuple):
    failures: list[Failure]
    accepted: int
    """How many answers were checked and did not fail."""


def failures(runner: Runner, example: Example) -> list[Failure]:
    return run(runner, example).failures


def run(runner: Runner, example: Example, *, skip_impossible: bool = False) -> Run:
    """Put an example to its engine.

    An engine that is wrong in the same way on both sides of a relation obeys it. So the reference judges
    each side first, as far as it can afford, and it can also say which side is wrong.
    """
    if not example.relation:
        trials = [trial for trial in _solved(example) if not (skip_impossible and trial.truth.impossible)]
        return _judged(runner, example, example.engine, trials)
    change = RELATIONS[example.relation](example.network)
    affordable = _affordable(example)
    sides = [
        Example(example.engine, example.network, affordable),
        Example(example.engine, change.network, tuple(map(change.question, affordable))),
    ]
    for side in sides:
        found = run(runner, side)
        if found.failures:
            return found
    engine = example.engine
    if engine.exact != "always":  # An approximate engine must still agree with itself.
        engine = replace(engine, exact="always", precision="float32")
    return _judged(runner, example, engine, _metamorphic_trials(runner, example))


def _affordable(example: Example) -> tuple[Question, ...]:
    """On a dense network, the reference could spend a round's whole time on one question."""
    network = example.network
    if not is_dense(network):
        return example.questions
    return tuple(q for q in example.questions if is_affordable(network, q.variables, q.fixed))


def _solved(example: Example) -> list[AnyTrial]:
    trials = [trial for trial in solve(example.network, example.questions) if not trial.truth.skip_reason]
    if not example.engine.samples:
        return trials
    least = least_evidence(example.engine)
    return [trial for trial in trials if trial.truth.impossible or trial.truth.log_evidence > least]


def _judged(runner: Runner, example: Example, engine: Engine, trials: list[AnyTrial]) -> Run:
    """What a library does with impossible evidence is its own choice, as long as it returns."""
    trials = sized(trials, engine, runner.rows)
    asked = tuple(trial.question for trial in trials)
    findings = runner.examine(engine, trials).findings
    statuses = tuple(finding.outcome.status for finding in findings)
    failed = [
        Failure(example, finding, asked, position, statuses)
        for position, finding in enumerate(findings)
        if finding.judgement.verdict in ("wrong", "error", "timeout", "memory")
    ]
    return Run(failed, accepted=sum(finding.judgement.verdict in ACCEPTED for finding in findings))


def _metamorphic_trials(runner: Runner, example: Example) -> list[AnyTrial]:
    """Trials on the equivalent network, whose truth is what the engine says twice over on the original."""
    change = RELATIONS[example.relation](example.network)
    once, again = (runner.ask(example.network, example.engine, example.questions) for _ in range(2))
    answers = zip(example.questions, once.outcomes, again.outcomes, strict=False)
    trials = []
    for question, first, second in answers:
        positions = change.positions(question)
        if (
            first.status == second.status == "ok"
            and np.shape(first.value) == np.shape(second.value) == (len(positions),)
            and np.allclose(first.value, second.value, rtol=REPEATED, atol=0)
        ):
            truth = Truth(np.asarray(first.value, float)[positions], example.relation)
            trials.append(Trial(change.network, change.question(question), truth))
    return trials
