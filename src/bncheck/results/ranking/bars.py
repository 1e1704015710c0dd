"""What keeps a result from ranking although its own answers were right: the other results on its model."""

from dataclasses import replace

from bncheck.backends.registry import REFERENCE
from bncheck.errors import listing
from bncheck.results.ranking.decisions import NO_WAY_IN, WRONG_ELSEWHERE, Results, is_wrong_elsewhere, ranks
from bncheck.results.result import BenchResult, grouped


def with_bars(results: Results, readings: Results, tolerance: float) -> list[BenchResult]:
    """The results as they rank. `readings` are the results of reading the user's file."""
    results = _without_a_way_in(results, readings)
    results = _with_wrong_answers(results)
    return _with_worst_errors(results, tolerance)


def who_is_barred(results: Results) -> list[str]:
    no_way_in = dict.fromkeys((r.backend, r.model) for r in results if r.reason == NO_WAY_IN)
    sentences = [f"{backend} does not rank on {model}. {NO_WAY_IN}" for backend, model in no_way_in]
    for own in grouped(filter(is_wrong_elsewhere, results), _subject).values():
        first, workloads = own[0], listing(r.workload for r in own)
        sentences.append(f"{first.spec} does not rank for {workloads} on {first.model}. {first.reason}")
    return sentences


def _subject(result: BenchResult) -> tuple[str, str, str]:
    return result.model, result.spec, result.task


def _without_a_way_in(results: Results, readings: Results) -> list[BenchResult]:
    """A library does not rank on a file that it cannot be shown to hold."""
    barred = {(r.model, r.backend) for r in readings if not (r.accepted or r.route)}
    found = []
    for result in results:
        if result.accepted and (result.model, result.backend) in barred:
            result = replace(result, verdict="unsupported", reason=NO_WAY_IN)
        found.append(result)
    return found


def _with_wrong_answers(results: Results) -> list[BenchResult]:
    """Workloads reach different questions, so a wrong answer in one stands for the whole task on that model."""
    wrong = grouped((r for r in results if r.verdict == "wrong" and r.backend != REFERENCE), _subject)
    found = []
    for result in results:
        if result.accepted and _subject(result) in wrong:
            workloads = listing(r.workload for r in wrong[_subject(result)])
            result = replace(result, verdict="wrong", reason=f"{WRONG_ELSEWHERE}: {workloads}.")
        found.append(result)
    return found


def _with_worst_errors(results: Results, tolerance: float) -> list[BenchResult]:
    """A few easy questions must not rank an approximate engine that missed elsewhere on the same model."""
    worst = {key: max(r.error or 0 for r in own) for key, own in grouped(results, _subject).items()}
    return [
        replace(r, error=worst[_subject(r)]) if r.verdict == "approximate" and ranks(r, tolerance) else r
        for r in results
    ]
