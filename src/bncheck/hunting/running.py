"""Puts an example to its engine, and finds the failures."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bncheck.backends.manifest import Engine
from bncheck.harness.runner import Runner
from bncheck.harness.trials import AnyTrial, sized, solve
from bncheck.hunting.examples import Example, Failure
from bncheck.hunting.metamorphic import RELATIONS
from bncheck.tasks.common.judgement import ACCEPTED
from bncheck.tasks.common.questions import Question
from bncheck.tasks.common.regions import is_affordable, is_dense
from bncheck.tasks.common.samples import least_evidence
from bncheck.tasks.common.task import Trial, Truth

REPEATED = 1e-13
"""Two answers this close, relatively, differ only by the order of their sums."""
FAULTS = ("wrong", "error", "timeout", "memory")
"""Not `undefined`: what a library does with impossible evidence is its own choice, as long as it returns."""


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
    trials = sized(trials, engine, runner.rows)
    asked = tuple(trial.question for trial in trials)
    findings = runner.examine(engine, trials).findings
    statuses = tuple(finding.outcome.status for finding in findings)
    failed = [
        Failure(example, finding, asked, position, statuses)
        for position, finding in enumerate(findings)
        if finding.judgement.verdict in FAULTS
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
