"""The user's own file and cases in a benchmark."""

from collections.abc import Sequence
from dataclasses import replace

from bncheck.api.user_inputs import NOTHING_TO_ASK
from bncheck.bench.cases import BenchCase
from bncheck.errors import InputError
from bncheck.model.network import Network
from bncheck.results.ranking import OWN_FILE
from bncheck.tasks import TASKS
from bncheck.tasks.common.questions import Question
from bncheck.tasks.common.task import UserInputs
from bncheck.tasks.read import ReadTask

MOST_CASES = 1000
"""The reference answers every case that may be timed, and a job's budget seldom reaches more."""


def default_kinds(has_targets: bool) -> list[str]:
    """The workloads for the user's own cases, if they chose none."""
    return ["one-target" if has_targets else "all-marginals", "batch"]


def with_inputs(cases: Sequence[BenchCase], inputs: UserInputs) -> list[BenchCase]:
    """One model's benchmark cases, on the user's own cases if there are any.

    The reading of the user's file comes first, so that an unfinished run recommends nothing without it.
    """
    first, reading = cases[0], TASKS[ReadTask.name]
    if inputs.cases is not None:
        timed = replace(inputs, cases=inputs.cases[:MOST_CASES])
        cases = [_on_own_cases(case, timed, len(inputs.cases)) for case in cases]
    if not reading.runs_by_default(inputs):
        return list(cases)
    question = reading.from_user(first.network, inputs) or ()
    return [replace(first, kind=OWN_FILE, size=0, own=question), *cases]


def own_file_questions(network: Network, inputs: UserInputs) -> Sequence[Question]:
    """For a spot check of reading: the user's file, if there is one. To refuse it is then an error."""
    if inputs.own_file is None:
        return ()
    return TASKS[ReadTask.name].from_user(network, replace(inputs, named_tasks=True)) or ()


def _on_own_cases(case: BenchCase, inputs: UserInputs, user_cases: int) -> BenchCase:
    task = TASKS[case.task]
    if task.takes != "cases":
        raise InputError(f"The workload {case.kind} takes no cases. Time it in a run of its own.")
    own = task.from_user(case.network, inputs)
    if not own:
        raise InputError(NOTHING_TO_ASK)
    return replace(case, own=own, user_cases=user_cases)
