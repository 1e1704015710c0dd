"""Makes a failure as small and plain as it can be while it still fails in the same way."""

import itertools
import time
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import replace

from bncheck.backends.manifest import Engine
from bncheck.harness.runner import Runner
from bncheck.hunting.edits import EDITS
from bncheck.hunting.examples import Example, Failure, Key
from bncheck.hunting.running import failures
from bncheck.tasks import TASKS
from bncheck.tasks.common.follow_ups import FollowUp
from bncheck.tasks.common.questions import Question
from bncheck.tasks.common.traits import Trait

NEVER_GAINED = (Trait.IMPOSSIBLE_EVIDENCE, Trait.UNDERFLOW, Trait.UNSEEN_STATE, Trait.UNSEEN_PARENTS)
"""An edit that brings one of these in would make the fault seem to need it."""


def minimize(
    runner: Runner,
    failure: Failure,
    seconds: float,
    engines: Sequence[Engine] = (),
    known: Container[Key] = (),
) -> Failure:
    """Stop when no edit helps, after `seconds`, or once its signature is among the `known`.

    With `engines`, the failure also moves to the plainest task and the first engine that show it, so that
    one fault ends as one example wherever it was met.
    """
    deadline = time.monotonic() + seconds
    best = _after_an_ordinary_call(runner, failure) or failure

    def improve(candidates: Iterable[Example], stop_at: Container[Key] = known) -> int | None:
        """Take the first candidate that still fails, and give its position."""
        nonlocal best
        for position, example in enumerate(candidates):
            if time.monotonic() > deadline or best.signature in stop_at:
                break
            if not askable(example):
                continue
            for found in failures(runner, example):
                if _fails_alike(found, best):
                    best = found
                    return position
        return None

    improve(_alone(best), stop_at=())  # Among other questions, it may only look like a known one.
    if not all(question.editable for question in best.example.questions):
        return best  # Only the user's own file shows it, and that is not ours to edit.
    while time.monotonic() < deadline:
        before = best
        improve(_elsewhere(best.example, engines))
        for edit in EDITS:
            # After a success, carry on from about the same place. The next pass revisits the earlier ones.
            skip = 0
            while True:
                position = improve(itertools.islice(edit(best.example), skip, None))
                if position is None:
                    break
                skip = max(0, skip + position - 1)
        if best is before:
            break
    return best


def _fails_alike(found: Failure, best: Failure) -> bool:
    gained = set(found.traits) - set(best.traits)
    return found.mode == best.mode and gained.isdisjoint(NEVER_GAINED)


def askable(example: Example) -> bool:
    """Whether an edited example still asks something, and keeps to the contract."""
    questions = example.questions
    return bool(questions) and all(_can_ask(example, question) for question in questions)


def _can_ask(example: Example, question: Question) -> bool:
    if isinstance(question, FollowUp):
        intact = question.holds_in(example.network) and question.suits(example.engine)
        if not (intact and _can_ask(example, question.earlier)):
            return False
    return TASKS[question.task].askable(example.network, question)


def _after_an_ordinary_call(runner: Runner, failure: Failure) -> Failure | None:
    """A follow-up's failure again, if its earlier call need be neither refused nor given virtual evidence."""
    question = failure.question
    if not isinstance(question, FollowUp):
        return None
    earlier = question.ordinary_earlier()
    example = replace(failure.example, questions=(earlier, question.by_itself()))
    if earlier.task not in example.engine.tasks or not askable(example):
        return None
    found = failures(runner, example)
    # If the earlier call fails by itself, that is another fault.
    return found[0] if found and found[0].position else None


def _alone(failure: Failure) -> Iterator[Example]:
    """The failing question with no others, in a form that can follow an edit."""
    if failure.example.relation:
        return
    question = failure.finding.trial.question
    for version in [question] if question.editable else question.smaller():
        yield replace(failure.example, questions=(version,))


def _elsewhere(example: Example, engines: Sequence[Engine]) -> Iterator[Example]:
    """The example as a plainer task, and then on each engine that comes before its own."""
    if example.relation:
        return
    alike = [engine for engine in engines if engine.samples == example.engine.samples]
    if len(example.questions) == 1:
        question = example.questions[0]
        for simpler in TASKS[question.task].simpler(example.network, question):
            yield from (Example(e, example.network, (simpler,)) for e in alike if simpler.task in e.tasks)
    for engine in itertools.takewhile(lambda engine: engine.name != example.engine.name, alike):
        if all(question.task in engine.tasks for question in example.questions):
            yield replace(example, engine=engine)
