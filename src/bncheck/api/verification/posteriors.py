"""What the long and the wide table share: posing and solving their questions, and a figure's result."""

import math
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from bncheck.api.posing import SoftSettings, as_asked, pose, split_do
from bncheck.backends.manifest import Precision
from bncheck.errors import InputError, listing
from bncheck.harness.trials import AnyTrial, solve
from bncheck.model.network import Floats, Network
from bncheck.reference.evidence import likelihoods
from bncheck.results.result import FigureResult, WorstCase
from bncheck.results.store import plain
from bncheck.tabular.conditions import Conditions
from bncheck.tabular.sheets import Sheet
from bncheck.tasks.common import rules
from bncheck.tasks.common.judgement import Judgement
from bncheck.tasks.common.posterior import exact_bound
from bncheck.tasks.common.questions import Query, pairs

NAMED_OBSERVATIONS = 6
MOST_JOINT_STATES = 2**56
"""NumPy cannot number the entries of a much larger table."""
FLOAT32_NOTE = "Some figures are right only to float32's precision, and all could be float32 numbers."


@dataclass(frozen=True, eq=False)
class Posed:
    question: Query
    soft: SoftSettings = field(default_factory=dict)
    """The soft interventions, which change the network that the question is put to."""

    def words(self, event: Mapping[str, str]) -> str:
        """Such as `P(Fire=true given Report=true)`."""
        changes = replace(as_asked(self.question, self.soft), given={}).evidence
        observed = listing(pairs(self.question.given), NAMED_OBSERVATIONS)
        known, happens = ", ".join(filter(None, (changes, observed))), ", ".join(pairs(event))
        return f"P({happens} given {known})" if known else f"P({happens})"

    def entry(self, network: Network, event: Mapping[str, str]) -> int:
        """Where the probability of an event lies in the solution."""
        targets = self.question.targets
        if self.question.task == "joint":
            codes = [network[name].code(event[name]) for name in targets]
            return int(np.ravel_multi_index(codes, [len(network[name].states) for name in targets]))
        ((name, state),) = event.items()
        before = targets[: targets.index(name)]
        return sum(len(network[each].states) for each in before) + network[name].code(state)


@dataclass(frozen=True, eq=False)
class Solution:
    """The right answer to a question, flattened. It is NaN where there is none."""

    trials: Sequence[AnyTrial]
    """One, or one for each target if they were out of reach together."""

    @property
    def impossible(self) -> bool:
        return any(trial.truth.impossible for trial in self.trials)

    @property
    def method(self) -> str:
        return max(trial.truth.method for trial in self.trials)

    @property
    def why_skipped(self) -> str:
        return max(trial.truth.skip_reason for trial in self.trials)

    def values(self) -> Floats:
        return self._joined(lambda trial: trial.truth.value.ravel())

    def engine_error(self, precision: Precision) -> Floats:
        """The error that `check` allows an exact engine in each value."""
        return self._joined(lambda trial: exact_bound(trial, precision))

    def rounding_error(self) -> Floats:
        """What float64's rounding can explain, which on a small network is less than `engine_error`."""

        def error(trial: AnyTrial) -> Floats:
            values = trial.truth.value.ravel()
            logs = abs(trial.truth.log_evidence) - np.log(np.where(values > 0, values, 1))
            return np.asarray(rules.rounding(trial.network, trial.question, logs, "float64") * values)

        return self._joined(error)

    def _joined(self, of: Callable[[AnyTrial], Floats]) -> Floats:
        parts = [_unknown(t) if t.truth.skip_reason or t.truth.impossible else of(t) for t in self.trials]
        return parts[0] if len(parts) == 1 else np.concatenate(parts)


def pose_row(
    network: Network, task: str, targets: Sequence[str], conditions: Conditions, sheet: Sheet, row: object
) -> Posed:
    """`task` is marginal or joint. An error names the row."""
    try:
        if task == "joint" and math.prod(len(network[name].states) for name in targets) > MOST_JOINT_STATES:
            raise InputError(f"The joint of {listing(targets)} has too many states to judge.")
        hard, soft = split_do(network, conditions.do)
        for name, probabilities in soft.items():
            network[name].set_to(probabilities)  # Refuses what is no distribution.
        likelihoods(network, conditions.likelihood)  # Refuses weights that do not fit the states.
        return Posed(pose(network, task, targets, conditions.given, hard, conditions.likelihood), soft)
    except InputError as error:
        raise sheet.error(str(error), f"row {row}") from None


def solutions(network: Network, asked: Sequence[Posed]) -> list[Solution]:
    """Marginals that are out of reach together are asked again, one target at a time."""
    by_network: dict[str, list[Posed]] = {}
    for posed in asked:
        by_network.setdefault(repr(posed.soft), []).append(posed)
    found = {}
    for group in by_network.values():
        changed = network.do(group[0].soft)
        for posed, trial in zip(group, solve(changed, [each.question for each in group]), strict=True):
            question, trials = posed.question, [trial]
            if trial.truth.skip_reason and question.task != "joint" and len(question.targets) > 1:
                trials = solve(changed, [replace(question, targets=(name,)) for name in question.targets])
            found[posed] = Solution(trials)
    return [found[posed] for posed in asked]


def figure_result(
    network: Network,
    judgement: Judgement,
    *,
    source: str,
    row: Hashable,
    posed: Posed,
    event: Mapping[str, str],
    printed: str,
    method: str,
) -> FigureResult:
    question, worst = posed.question, None
    if judgement.asked and judgement.verdict != "pass":
        worst = WorstCase(
            asked=judgement.asked,
            expected=judgement.expected,
            got=plain(judgement.got),
            question=plain(replace(question, targets=tuple(event)).to_json()),
            row=str(row),
        )
    return FigureResult(
        model=network.name,
        backend=source,
        task=question.task,
        verdict=judgement.verdict,
        reason=judgement.reason,
        error=judgement.error,
        questions=1,
        judged_by=method,
        worst=worst,
        row=int(row) if isinstance(row, int | np.integer) else str(row),
        target="; ".join(event),
        state="; ".join(event.values()),
        given=dict(question.given),
        do={**question.do, **posed.soft},
        likelihood={name: list(weights) for name, weights in question.likelihood.items()},
        printed=printed,
        reference=judgement.expected,
    )


def _unknown(trial: AnyTrial) -> Floats:
    """NaN for each entry. It takes no memory, since a joint that is out of reach may be too large to hold."""
    sizes = [len(trial.network[name].states) for name in trial.question.targets]
    return np.broadcast_to(np.nan, math.prod(sizes) if trial.question.task == "joint" else sum(sizes))
