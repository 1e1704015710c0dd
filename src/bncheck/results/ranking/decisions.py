"""One benchmark case: which engines were right, which of them was fastest, and why each other one lost."""

from collections.abc import Sequence
from dataclasses import dataclass

from bncheck.backends.registry import REFERENCE
from bncheck.results.ranking.crossovers import Stage, in_words, stages
from bncheck.results.ranking.times import clearly_slower, is_batch, slowdown
from bncheck.results.result import BenchResult
from bncheck.results.units import error_text, factor_text, seconds_text

TOLERANCE = 1e-5
"""The error that an approximate answer may have and still rank, unless the user gives a tolerance."""
NO_WAY_IN = "It does not read this file right, and no other way in was found."
"""The reason in a result that is barred from ranking, whatever its answers."""
WRONG_ELSEWHERE = "It was wrong in another workload of this task"
"""Starts the reason in a result that is barred by its engine's wrong answer on the same model."""

Results = Sequence[BenchResult]


@dataclass(frozen=True)
class Decision:
    """The outcome of one benchmark case. Several winners are a tie."""

    model: str
    workload: str
    winners: list[str]
    seconds: float | None
    margin: float | None
    """How many times slower the next right engine was."""
    slowdown: dict[str, float]
    """Each right engine's time over the best."""
    lost: dict[str, str]
    baseline: float | None
    """The reference's time."""
    stages: list[Stage]
    """Who is quickest for how many questions, once start-up counts."""
    by_questions: str
    """The stages in a sentence, if several engines were right."""


def is_right(result: BenchResult, tolerance: float) -> bool:
    close = result.verdict == "approximate" and result.error is not None and result.error <= tolerance
    return result.verdict == "pass" or close


def ranks(result: BenchResult, tolerance: float) -> bool:
    return bool(result.seconds) and result.answered == result.asked and is_right(result, tolerance)


def is_wrong_elsewhere(result: BenchResult) -> bool:
    return result.reason.startswith(WRONG_ELSEWHERE)


def verdict_text(result: BenchResult) -> str:
    return "wrong in another workload" if is_wrong_elsewhere(result) else result.verdict


def decide(results: Results, tolerance: float) -> Decision:
    entrants = [r for r in results if r.backend != REFERENCE]
    right = sorted((r for r in entrants if ranks(r, tolerance)), key=lambda r: r.seconds or 0)
    slowdowns = {r.spec: slowdown(r, right[0]) for r in right}
    slower = [r for r in right if clearly_slower(r, right[0])]
    lost = {r.spec: f"{factor_text(slowdowns[r.spec])} slower ({_time(r)})." for r in slower}
    lost |= {r.spec: _why_unranked(r, tolerance) for r in entrants if not ranks(r, tolerance)}
    quickest = stages(right)
    return Decision(
        model=results[0].model,
        workload=results[0].workload,
        winners=[r.spec for r in right if r.spec not in lost],
        seconds=right[0].seconds if right else None,
        margin=slowdowns[slower[0].spec] if slower else None,
        slowdown=slowdowns,
        lost=lost,
        baseline=next((r.seconds for r in results if r.backend == REFERENCE), None),
        stages=quickest,
        by_questions=in_words(quickest, results[0].kind) if len(right) > 1 else "",
    )


def _time(result: BenchResult) -> str:
    time = seconds_text(result.seconds)
    return f"{time} a case" if is_batch(result.kind) else time


def _why_unranked(result: BenchResult, tolerance: float) -> str:
    if is_wrong_elsewhere(result):
        return result.reason
    if is_right(result, tolerance) and result.answered != result.asked:
        return f"{result.verdict}, but it answered only {result.answered} of {result.asked} questions."
    if result.verdict != "approximate":
        return f"{result.verdict}. {result.reason}"
    if result.error is None:
        return "approximate, with no error that could be held to the tolerance."
    return f"approximate, with an error of {error_text(result.error)}; the tolerance is {tolerance:g}."


def nobody_was_right(results: Results, who: str = "No backend") -> str:
    """The start of a sentence. A backend that is barred may well have answered right."""
    if any(r.reason == NO_WAY_IN for r in results):
        return f"{who} that can load the model was right"
    if any(map(is_wrong_elsewhere, results)):
        return f"{who} without a wrong answer elsewhere was right"
    return f"{who} was right"


def why_it_won(decision: Decision, results: Results) -> str:
    if not decision.winners:
        return f"{nobody_was_right(results)}."
    best = next(r for r in results if r.spec == decision.winners[0])
    parts = [f"{_time(best)} with {best.about}" if best.about else _time(best)]
    if len(decision.winners) > 1:
        parts.append("a tie within the noise")
    if decision.margin:
        parts.append(f"{factor_text(decision.margin)} faster than the next that was right")
    elif decision.lost:
        parts.append(nobody_was_right(results, "no other"))
    return "; ".join(parts) + "."
