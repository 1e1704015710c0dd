"""The recommendation: the advice for each kind of workload, and its summary in sentences."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, replace

from bncheck.backends.registry import REFERENCE
from bncheck.errors import listing
from bncheck.results.ranking.bars import who_is_barred, with_bars
from bncheck.results.ranking.choices import MODELS_NAMED, Advice, advise
from bncheck.results.ranking.crossovers import unit_of
from bncheck.results.ranking.decisions import (
    TOLERANCE,
    Decision,
    Results,
    is_right,
    nobody_was_right,
    ranks,
    verdict_text,
)
from bncheck.results.result import ROUTE_LEAD, BenchResult, Json, grouped
from bncheck.tasks import WORKLOADS

OWN_FILE = "your-file"
"""The kind of the results of reading the user's file. They say who may be chosen, and are no contest."""


def recommend(results: Results, tolerance: float | None) -> Json:
    """The advice for each kind of workload, and a summary in sentences."""
    limit = TOLERANCE if tolerance is None else tolerance
    readings = [r for r in results if r.kind == OWN_FILE]
    results = with_bars([r for r in results if r.kind != OWN_FILE], readings, limit)
    advice = [advise(kind, group, limit) for kind, group in grouped(results, lambda r: r.kind).items()]
    backend_of = {r.spec: r.backend for r in results if r.backend != REFERENCE}
    summary = _what_to_use(advice, results, backend_of)
    summary += who_is_barred(results)
    summary += [sentence for each in advice for sentence in _where_start_up_decides(each)]
    summary += _how_to_load(readings, {backend_of[name] for each in advice for name in _recommended(each)})
    summary += _what_the_chosen_missed(advice, results, limit)
    summary += _where_conversion_decides(advice, results, limit)
    summary += _conversion_not_apart(results)
    summary += _above_the_tolerance(results, limit)
    summary += _how_often_right(advice, backend_of)
    return {
        "tolerance": limit,
        "summary": summary if backend_of else [],
        "workloads": [asdict(each) for each in advice],
    }


def _how_to_load(readings: Results, chosen: set[str]) -> list[str]:
    return [
        f"Do not load {r.model} into {r.backend} directly. {r.reason} {ROUTE_LEAD} {r.route}"
        for r in readings
        if r.route and r.backend in chosen
    ]


def _what_to_use(advice: Sequence[Advice], results: Results, backend_of: dict[str, str]) -> list[str]:
    """A sentence for each choice. An engine is named only where its backend ran several."""
    uses: dict[tuple[str, ...], list[str]] = {}
    for each in advice:
        engines = Counter(backend_of[name] for name in (*each.choice, *each.lost))
        chosen = [name if engines[backend_of[name]] > 1 else backend_of[name] for name in each.choice]
        uses.setdefault(tuple(sorted(chosen)), []).append(each.kind)
    sentences = []
    for names in sorted(uses, key=lambda names: (not names, -len(uses[names]))):
        kinds = listing(uses[names], len(WORKLOADS))
        if not names:
            undecided = [r for r in results if r.kind in uses[names]]
            sentences.append(f"{nobody_was_right(undecided)} on {kinds}.")
        elif len(names) == 1:
            sentences.append(f"Use {names[0]} for {kinds}.")
        else:
            sentences.append(f"Use {' or '.join(names)} (a tie) for {kinds}.")
    return sentences


def _recommended(advice: Advice) -> set[str]:
    """The engines that the summary names, for any number of questions."""
    crossing = [case for case in advice.contests if len(case.stages) > 1]
    for_some = {name for case in crossing for stage in case.stages for name in stage.engines}
    return for_some.union(advice.choice)


def _where_start_up_decides(advice: Advice) -> list[str]:
    """A sentence for each order in which engines overtake one another, with the models on which they do."""
    orders: dict[tuple[str, ...], list[Decision]] = {}
    for case in advice.contests:
        if len(case.stages) > 1:
            orders.setdefault(tuple(stage.names for stage in case.stages), []).append(case)
    sentences = []
    for (first, *later), cases in orders.items():
        models = listing(dict.fromkeys(case.model for case in cases), MODELS_NAMED)
        where = f" on {models}" if len(advice.contests) > 1 else ""
        steps = [
            f"{names} from about {_span([case.stages[number].questions for case in cases])}"
            for number, names in enumerate(later, 1)
        ]
        lead = f"Counting start-up, use {first} for a few {unit_of(advice.kind)} of {advice.kind}{where}"
        sentences.append(f"{lead}, and {', then '.join(steps)}.")
    return sentences


def _span(counts: Sequence[int]) -> str:
    least, most = min(counts), max(counts)
    return f"{least:,}" if least == most else f"{least:,} to {most:,} (it varies)"


def _what_the_chosen_missed(advice: Sequence[Advice], results: Results, tolerance: float) -> list[str]:
    """Where a recommended engine did not rank, and which did."""
    sentences = []
    for each in advice:
        right_in = {(case.model, case.workload): set(case.slowdown) for case in each.contests}
        chosen = [r for r in results if r.kind == each.kind and r.spec in each.choice]
        missed = [r for r in chosen if not ranks(r, tolerance)]
        for event, own in grouped(missed, _what_happened).items():
            places = listing(f"{r.model} ({r.workload})" for r in own)
            rivals = set.intersection(*(right_in[r.model, r.workload] for r in own))
            instead = f" Right there: {listing(sorted(rivals))}." if rivals else ""
            sentences.append(f"{event} on {places}.{instead}")
    return sentences


def _what_happened(result: BenchResult) -> str:
    if result.verdict == "timeout":
        return f"{result.spec} ran past the limit of {result.timeout:g} s"
    return f"{result.spec} had the verdict {verdict_text(result)}"


def _where_conversion_decides(advice: Sequence[Advice], results: Results, tolerance: float) -> list[str]:
    """The choices that would go to others if the time for conversion counted."""
    sentences = []
    for each in advice:
        whole = [_with_conversion(r) for r in results if r.kind == each.kind]
        choice = advise(each.kind, whole, tolerance).choice
        if choice and set(choice).isdisjoint(each.choice):
            names = " or ".join(choice)
            sentences.append(
                f"If your data are arrays of state indices, conversion favours {names} for {each.kind}."
            )
    return sentences


def _with_conversion(result: BenchResult) -> BenchResult:
    if result.seconds is None or result.conversion_seconds is None:
        return result
    return replace(result, seconds=result.seconds + result.conversion_seconds)


def _conversion_not_apart(results: Results) -> list[str]:
    """Says so when only some of the backends were timed without their conversion."""
    timed = [r for r in results if r.seconds and r.backend != REFERENCE]
    whole = sorted({r.backend for r in timed if r.conversion_seconds is None})
    if not whole or all(r.conversion_seconds is None for r in timed):
        return []
    return [f"The times of {listing(whole)} include conversion: the adapter lists no CONVERSIONS."]


def _above_the_tolerance(results: Results, tolerance: float) -> list[str]:
    if any(r.verdict == "approximate" and r.error and not is_right(r, tolerance) for r in results):
        return [f"Approximate answers with errors above {tolerance:g} did not rank; --tolerance raises that."]
    return []


def _how_often_right(advice: Sequence[Advice], backend_of: dict[str, str]) -> list[str]:
    decisions = [decision for each in advice for decision in each.contests]
    right = Counter(dict.fromkeys(backend_of.values(), 0))
    for decision in decisions:
        right.update({backend_of[name] for name in decision.slowdown})
    if len(right) < 2 or len(decisions) < 2:
        return []
    counts = ", ".join(f"{name} {count}" for name, count in right.most_common())
    return [f"Workloads answered right, out of {len(decisions)}: {counts}."]
