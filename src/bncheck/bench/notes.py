"""A benchmark's notes: on the user's cases, and on how many of them each engine was judged."""

from collections.abc import Iterable, Sequence

from bncheck.backends.registry import REFERENCE
from bncheck.bench.cases import BenchCase, has_answer
from bncheck.bench.user_inputs import MOST_CASES
from bncheck.harness.trials import AnyTrial
from bncheck.results.result import BenchResult

WHY_NOT_ALL = (
    f"bench takes at most the first {MOST_CASES:,} cases, leaves out those with no answer, and stops when "
    "--budget is spent or a call fails. To have every case judged, use check."
)


class Notes:
    def __init__(self) -> None:
        self.on_inputs: list[str] = []
        self._judged: dict[tuple[str, int], dict[str, int]] = {}
        """By the workload and the number of the user's cases, the number judged for each engine."""

    def count(self, case: BenchCase, results: Iterable[BenchResult]) -> None:
        for result in results:
            if case.user_cases and result.answered and result.backend != REFERENCE:
                engines = self._judged.setdefault((case.workload, case.user_cases), {})
                engines[result.spec] = cases_judged(case.own_trials, result.answered)

    def sentences(self) -> list[str]:
        sentences = list(self.on_inputs)
        for (workload, total), engines in self._judged.items():
            counts = ", ".join(f"{count:,} of {total:,} for {spec}" for spec, count in engines.items())
            sentences.append(f"Your cases that were judged in {workload}: {counts}.")
        if any(min(engines.values()) < total for (_, total), engines in self._judged.items()):
            sentences.append(WHY_NOT_ALL)
        return sentences


def cases_judged(trials: Sequence[AnyTrial], answered: int) -> int:
    """How many cases had all of their questions answered.

    A job stops at the first call with no answer, so the answered questions come first. A batch repeats
    questions, and one answer to each is enough.
    """
    questions = [(trial.question.case, trial.question.fingerprint()) for trial in trials if has_answer(trial)]
    unanswered = set(questions) - set(questions[:answered])
    incomplete = {case for case, _ in unanswered}
    return len({case for case, _ in questions} - incomplete)
