"""One kind of workload over all of its benchmark cases: the engine to choose, and why each other one lost."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import geometric_mean
from typing import NamedTuple

from bncheck.backends.registry import REFERENCE
from bncheck.errors import listing
from bncheck.results.ranking.decisions import (
    Decision,
    Results,
    decide,
    nobody_was_right,
    ranks,
    verdict_text,
    why_it_won,
)
from bncheck.results.ranking.times import LEAST_NOISE
from bncheck.results.result import BenchResult, grouped
from bncheck.results.units import factor_text
from bncheck.tasks import WORKLOADS

TIE = LEAST_NOISE**2
"""The ratio of two medians whose narrowest intervals just touch."""
MISS_FACTOR = 2
"""Each case that an engine missed multiplies its mean time by this. A timeout has no time of its own to go into
the mean, and one made up from the limit would let the user's choice of limit decide."""
MODELS_NAMED = 3


class Choice(NamedTuple):
    engines: list[str]
    why: str
    lost: dict[str, str]


@dataclass(frozen=True)
class Advice:
    """The choice for one kind of workload, over all of its cases. The fields are JSON keys."""

    kind: str
    task: str
    about: str
    choice: list[str]
    why: str
    lost: dict[str, str]
    contests: list[Decision]


def advise(kind: str, results: Results, tolerance: float) -> Advice:
    cases = grouped(results, lambda r: (r.model, r.workload, r.machine))  # Only these times compare.
    decisions = [decide(group, tolerance) for group in cases.values()]
    if len(decisions) > 1:
        choice = _overall(results, decisions, tolerance)
    else:
        choice = Choice(decisions[0].winners, why_it_won(decisions[0], results), decisions[0].lost)
    return Advice(
        kind=kind,
        task=results[0].task,
        about=WORKLOADS[kind].about if kind in WORKLOADS else "",
        choice=choice.engines,
        why=choice.why,
        lost=choice.lost,
        contests=decisions,
    )


def _overall(results: Results, decisions: Sequence[Decision], tolerance: float) -> Choice:
    """Being right comes first. Speed decides among the contenders, on the cases that they all got right."""
    entrants = grouped((r for r in results if r.backend != REFERENCE), lambda r: r.spec)
    right = {name: sum(name in each.slowdown for each in decisions) for name in entrants}
    records = {name: _record(own, decisions, tolerance) for name, own in entrants.items()}
    if not any(right.values()):
        lost = {name: f"{record}." for name, record in records.items()}
        return Choice([], f"{nobody_was_right(results)}.", lost)
    contenders = _contenders(entrants, right)

    def handicap(name: str, other: str) -> float:
        """The logarithm of how far it is behind."""
        misses = right[other] - right[name]
        return math.log(_behind(name, other, decisions)) + misses * math.log(MISS_FACTOR)

    best = min(contenders, key=lambda name: max(handicap(name, other) for other in contenders))
    equals = [name for name in contenders if name != best and right[name] == right[best]]
    chosen = [best, *(name for name in equals if _ties(name, best, decisions))]
    others = sorted(entrants.keys() - chosen, key=lambda name: (-right[name], name))
    lost = {}
    for name in others:
        speed = _speed(_behind(name, best, decisions))
        lost[name] = f"{records[name]}{speed}.{_timeouts(entrants[name])}"
    if len(chosen) == 1:
        return Choice(chosen, f"{records[best]}.", lost)
    why = "; ".join(f"{name} was {records[name]}" for name in chosen)
    return Choice(chosen, f"{why}.", lost)


def _contenders(entrants: dict[str, list[BenchResult]], right: dict[str, int]) -> list[str]:
    """Those right most often, or kept from that only by a few timeouts; of these, the least often wrong."""
    verdicts = {name: Counter(r.verdict for r in own) for name, own in entrants.items()}
    most = max(right.values())
    close = []
    for name in entrants:
        timeouts = verdicts[name]["timeout"]
        if right[name] == most or (timeouts < right[name] and right[name] + timeouts >= most):
            close.append(name)
    least_wrong = min(verdicts[name]["wrong"] for name in close)
    return [name for name in close if verdicts[name]["wrong"] == least_wrong]


def _record(own: Results, decisions: Sequence[Decision], tolerance: float) -> str:
    """How often one engine was right, and how often fastest."""
    name = own[0].spec
    record = f"right in {sum(name in each.slowdown for each in decisions)} of {len(decisions)}"
    if missed := Counter(verdict_text(r) for r in own if not ranks(r, tolerance)):
        record += f" ({', '.join(f'{count} {verdict}' for verdict, count in missed.items())})"
    if wins := sum(name in each.winners for each in decisions):
        record += f", fastest or tied in {wins}"
    return record


def _timeouts(own: Results) -> str:
    models = dict.fromkeys(r.model for r in own if r.verdict == "timeout")
    return f" It timed out on {listing(models, MODELS_NAMED)}." if models else ""


def _behind(name: str, other: str, decisions: Sequence[Decision]) -> float:
    """How many times slower one engine was than another, where both were right."""
    shared = [each.slowdown for each in decisions if name in each.slowdown and other in each.slowdown]
    return geometric_mean([times[name] / times[other] for times in shared] or [1])


def _ties(name: str, best: str, decisions: Sequence[Decision]) -> bool:
    always = all({name, best} <= set(each.winners) for each in decisions if name in each.slowdown)
    return always or _behind(name, best, decisions) <= TIE


def _speed(ratio: float) -> str:
    if ratio > TIE:
        return f"; {factor_text(ratio)} slower where both were right"
    if 1 / ratio > TIE:
        return f"; {factor_text(1 / ratio)} faster where both were right"
    return ""
