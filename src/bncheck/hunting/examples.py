"""An example is an engine, a network and questions. A failure is what went wrong in one."""

import re
from dataclasses import dataclass
from functools import cached_property

from bncheck.backends.driver import Status
from bncheck.backends.manifest import Engine
from bncheck.model.network import Network
from bncheck.results.result import Finding
from bncheck.tasks.common.judgement import Symptom
from bncheck.tasks.common.questions import FileQuestion, Question
from bncheck.tasks.common.traits import Trait, traits

Key = tuple[str, ...]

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
