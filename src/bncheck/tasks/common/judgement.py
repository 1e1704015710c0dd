"""What a judge says about one answer."""

from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any, Literal, get_args

Verdict = Literal[
    "wrong", "error", "timeout", "memory", "undefined", "inconclusive", "approximate", "pass", "unsupported"
]
VERDICTS: tuple[Verdict, ...] = get_args(Verdict)
"""From worst to best: a task gets the first of these that any of its questions got."""
FAILURES: tuple[Verdict, ...] = ("wrong", "error", "timeout", "memory", "undefined")
ACCEPTED: tuple[Verdict, ...] = ("pass", "approximate")
"""The verdicts of an answer that was checked and did not fail."""


class Symptom(StrEnum):
    """The kinds of failure. Known faults and stored baselines match these values, so they never change.

    A call that raised has no member here. Its symptom is the exception and its place, such as `KeyError in fit`.
    """

    MISMATCH = "mismatch"
    ROUNDING = "rounding"
    NAN = "nan"
    MALFORMED = "malformed"
    NOT_A_DISTRIBUTION = "not a distribution"
    NOT_THE_BEST = "not the best"
    ABOVE_TOLERANCE = "above tolerance"
    READ_BACK = "read back"
    REFUSED_MOST = "refused most"
    FALSE_ZERO = "false zero"
    # Impossible evidence
    ANSWERED = "answered"
    REFUSED = "refused"
    # Samples
    BIASED = "biased"
    IMPOSSIBLE_ROW = "impossible row"
    DEPENDENT = "dependent"
    SERIAL = "serial"
    REPLAYED = "replayed"
    WEIGHTS = "weights"
    TRAPPED = "trapped"
    NOT_REPEATABLE = "not repeatable"
    IGNORES_SEED = "ignores seed"
    NOT_SET = "not set"
    # Learning, reading and writing
    DROPS_ROWS = "drops rows"
    STOPPED_EARLY = "stopped early"
    REVERSED_PARENTS = "reversed parents"
    INVALID_FILE = "invalid file"


@dataclass(frozen=True)
class Assertion:
    """How a reproducer checks an answer, as two Python expressions."""

    probe: str
    """Takes the value `got` out of the library's `answer`, and perhaps the earlier `answers`."""
    test: str
    """True when `got` is right."""

    @classmethod
    def near(cls, probe: str, expected: float, bound: float) -> "Assertion":
        return cls(probe, f"abs(got - {expected!r}) <= {bound:.3g}")


@dataclass(frozen=True)
class Judgement:
    verdict: Verdict
    reason: str = ""
    error: float | None = None
    """The largest absolute error, where there is one."""
    symptom: str = ""
    asked: str = ""
    """In words, the part of the question that `expected` and `got` answer."""
    expected: Any = None
    got: Any = None
    assertion: Assertion | None = None
    by_chance: bool = False
    """The test was statistical, so the failure must be confirmed on a fresh seed."""
    wrong_entries: int | None = None
    """How many of the answer's numbers are beyond their bounds, if it is held to them entry by entry."""

    @property
    def kind(self) -> str:
        """The key under which a result counts this failure."""
        return f"{self.verdict}: {self.symptom}"

    def after(self, lead: str, *, verdict: Verdict | None = None, symptom: str | None = None) -> "Judgement":
        """The same judgement with some words before its reason, and perhaps another verdict or symptom."""
        return replace(
            self,
            reason=f"{lead} {self.reason}".strip(),
            verdict=verdict or self.verdict,
            symptom=self.symptom if symptom is None else symptom,
        )

    def tested_by(self, test: str) -> "Judgement":
        """The same judgement with another test in its reproducer."""
        return replace(self, assertion=self.assertion and replace(self.assertion, test=test))


class Malformed(Exception):
    """An answer that does not have the form which the contract asks for."""
