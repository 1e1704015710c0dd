"""The table to sign off: a row for each of the user's cases, targets and states, the worst first."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bncheck.errors import OutOfReach
from bncheck.model.network import Floats
from bncheck.reference.marginal_queries import posteriors_of
from bncheck.results.result import Finding, Result
from bncheck.tabular import Cases
from bncheck.tasks.common.judgement import VERDICTS, Verdict
from bncheck.tasks.common.posterior import PosteriorTrial, exact_bound
from bncheck.tasks.common.questions import FileQuestion, pairs
from bncheck.tasks.common.rules import count_misses
from bncheck.tasks.read import misread_model

Ranks = NDArray[np.int64]
"""Verdicts, as positions in VERDICTS."""


@dataclass(frozen=True)
class CaseTable:
    cases: Cases
    trials: Sequence[PosteriorTrial]
    """The marginals that were asked for, a trial for each case."""

    def to_frame(self, results: Sequence[Result]) -> pd.DataFrame:
        network = self.trials[0].network
        targets = [network[name] for trial in self.trials for name in trial.question.targets]
        case = self._for_each_cell([trial.question.case for trial in self.trials])
        logs = self._for_each_cell(
            [np.nan if t.truth.skip_reason else t.truth.log_evidence for t in self.trials]
        )
        right = self._end_to_end([trial.truth.answer for trial in self.trials])
        columns: dict[str, Any] = {
            "row": self.cases.rows[case],
            "target": [target.name for target in targets for _ in target.states],
            "state": [state for target in targets for state in target.states],
            "reference": right,
        }
        worst_rank = np.where(logs == -np.inf, VERDICTS.index("undefined"), len(VERDICTS) - 1)
        worst_error = np.full(len(right), np.nan)
        for name, (values, ranks) in self._by_backend(results):
            columns[name] = values
            columns[f"{name} error"] = np.abs(values - right)
            columns[f"{name} verdict"] = np.array(VERDICTS)[ranks]
            worst_rank = np.minimum(worst_rank, ranks)
            worst_error = np.fmax(worst_error, columns[f"{name} error"])
        columns["error"] = worst_error
        columns["evidence"] = self._for_each_cell([_evidence(trial) for trial in self.trials])
        columns["evidence_probability"] = _probabilities(logs)
        columns["log_evidence"] = logs
        columns["verdict"] = np.array(VERDICTS)[worst_rank]
        ids = self.cases.extra.iloc[case].reset_index(drop=True)
        ids.columns = pd.Index([f"{name} (input)" if name in columns else str(name) for name in ids.columns])
        worst_first = np.lexsort((-np.nan_to_num(worst_error, nan=np.inf), worst_rank))
        return pd.concat([ids, pd.DataFrame(columns)], axis=1).iloc[worst_first]

    def _by_backend(self, results: Sequence[Result]) -> Iterator[tuple[str, tuple[Floats, Ranks]]]:
        """An engine answers on the right model, so a failure to read the user's file has columns of its own."""
        for result in results:
            if result.task == self.trials[0].question.task:
                yield result.name_among(results), self._answers(result)
        for result in results:
            if result.failed and result.findings and _is_about_own_file(result.findings[0]):
                yield f"{result.name_among(results)} as read", self._as_read(result)

    def _as_read(self, result: Result) -> tuple[Floats, Ranks]:
        """The exact posteriors of what the library loaded. If there are none, each case has the result's verdict."""
        posteriors = self._misread_posteriors(result.findings[0])
        if posteriors is None:
            cells = sum(self._widths)
            return np.full(cells, np.nan), np.full(cells, VERDICTS.index(result.verdict))
        ranks = [VERDICTS.index(verdict) for verdict in map(_verdict_as_read, self.trials, posteriors)]
        return self._end_to_end(posteriors), self._for_each_cell(ranks)

    def _misread_posteriors(self, finding: Finding) -> list[Floats] | None:
        misread = misread_model(finding.trial, finding.outcome.value, finding.judgement)
        if misread is None:
            return None
        # The file may have other names than the cases, for the same variables in the same order.
        network = self.trials[0].network.with_tables(v.table for v in misread)
        cases = network.encode([trial.question.given for trial in self.trials])
        try:
            posteriors, _ = posteriors_of(network, cases, [trial.question.targets for trial in self.trials])
        except OutOfReach:
            return None
        return posteriors

    def _answers(self, result: Result) -> tuple[Floats, Ranks]:
        """A backend's number and verdict for each cell. A case that it was never asked is inconclusive."""
        by_case = {finding.trial.question.case: finding for finding in result.findings}
        unasked = "inconclusive" if result.findings else result.verdict
        findings = [by_case.get(trial.question.case) for trial in self.trials]
        values = self._end_to_end([finding.outcome.value if finding else None for finding in findings])
        ranks = [VERDICTS.index(finding.judgement.verdict if finding else unasked) for finding in findings]
        return values, self._for_each_cell(ranks)

    @cached_property
    def _widths(self) -> list[int]:
        """The number of cells of each trial."""
        return [
            sum(len(trial.network[name].states) for name in trial.question.targets) for trial in self.trials
        ]

    def _for_each_cell(self, by_trial: Sequence[Any]) -> NDArray[Any]:
        return np.repeat(by_trial, self._widths)

    def _end_to_end(self, answers: Sequence[Any]) -> Floats:
        return np.concatenate(
            [_cells(answer, width) for answer, width in zip(answers, self._widths, strict=True)]
        )


def _is_about_own_file(finding: Finding) -> bool:
    question = finding.trial.question
    return isinstance(question, FileQuestion) and question.file is not None


def _verdict_as_read(trial: PosteriorTrial, posterior: Floats) -> Verdict:
    """A reader may round to float32 without being wrong."""
    if trial.truth.skip_reason:
        return "inconclusive"
    if trial.truth.impossible:
        return "undefined"
    return "wrong" if count_misses(posterior, trial.truth.value, exact_bound(trial, "float32")) else "pass"


def _evidence(trial: PosteriorTrial) -> NDArray[np.object_]:
    """As an object, so that the cells of a case share one text."""
    return np.array(", ".join(pairs(trial.question.given)), dtype=object)


def _probabilities(logs: Floats) -> Floats:
    """Zero means impossible, so a probability that is too small for a float is left empty."""
    too_small = np.isfinite(logs) & (logs < np.log(np.finfo(float).smallest_normal))
    return np.where(too_small, np.nan, np.exp(logs))


def _cells(answer: Any, width: int) -> Floats:
    """An answer's numbers, or NaN if it has none in the right form."""
    try:
        return np.asarray(answer, dtype=float).reshape(width)
    except (TypeError, ValueError):
        return np.full(width, np.nan)
