"""Judging a wide table of predictions. Each target gets one result, which holds its worst figure."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bncheck.api.verification import posteriors
from bncheck.api.verification.posteriors import Posed
from bncheck.api.verification.verified import Verified
from bncheck.backends.manifest import Precision
from bncheck.errors import counted, listing
from bncheck.model.network import Floats, Network
from bncheck.reference.queries import end_to_end
from bncheck.results.result import Result
from bncheck.tabular.cells import LISTED_ROWS
from bncheck.tabular.conditions import parse_conditions
from bncheck.tabular.numerals import Figures
from bncheck.tabular.predictions import PredictedTarget, Predictions, read_predictions
from bncheck.tabular.sheets import Sheet, Source
from bncheck.tasks.common import figures, rules
from bncheck.tasks.common.figures import Grade, Grades
from bncheck.tasks.common.judgement import FAILURES, Judgement
from bncheck.tasks.common.questions import Query

SOLVED_TOGETHER = 2000
"""A question takes far more memory than its row of the table, so only this many exist at a time."""


@dataclass(frozen=True, eq=False)
class _Truths:
    """The right answers for one target, with a row for each case."""

    values: Floats
    engine_error: Floats
    impossible: NDArray[np.bool_]
    fixed: NDArray[np.bool_]
    """Whether the case observes or sets the target, so that there is nothing to predict."""


@dataclass(frozen=True, eq=False)
class _Standard:
    """What every target of a table is held to."""

    table: Figures
    could_be_float32: bool
    tolerance: float | None


def verify(network: Network, sheet: Sheet, cases: Source | None, tolerance: float | None) -> Verified:
    table = read_predictions(sheet, network, cases)
    first_of_kind, kind_of_case = _distinct_cases(table)
    whole = Figures.side_by_side([target.figures for target in table.targets])
    precision = figures.precision_of(whole)
    standard = _Standard(whole, figures.could_be_float32(whole), tolerance)
    singles = [target for target in table.targets if len(target.names) == 1]
    groups = [singles, *([target] for target in table.targets if len(target.names) > 1)]
    results, notes = [], table.notes
    unasked: list[PredictedTarget] = []
    for group in filter(None, groups):
        solved = _solve(network, table, group, first_of_kind, precision)
        for target, distinct in zip(group, solved, strict=True):
            truths = _Truths(**{name: array[kind_of_case] for name, array in vars(distinct).items()})
            grades, note = _grade(network, target, truths, standard)
            if (grades != Grade.NOT_ASKED).any():
                results.append(_result(network, table, target, truths, grades))
            else:
                unasked.append(target)
            notes = [*notes, *note]
    if not results:
        raise sheet.error(
            "Every prediction only repeats its target's own column, so there is nothing to verify. "
            "If that column holds the labels, remove it."
        )
    if len(singles) < len(network):
        results += [_unasked_result(network, table, target) for target in unasked]
    elif unasked:  # A table of every marginal has the observed variables too, with no claim to predict them.
        names = listing("; ".join(target.names) for target in unasked)
        notes = [*notes, f"Observed or set in every case, so not predicted: {names}."]
    return Verified(results, notes)


def _distinct_cases(table: Predictions) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The first case of each kind, and each case's kind. Cases of a kind ask the same question."""
    texts = [pd.factorize(column)[0] for _, column in table.conditions.items()]
    parts = [np.ascontiguousarray(table.codes), *(text[:, None] for text in texts)]
    as_bytes = np.hstack([part.view(np.uint8) for part in parts])
    rows = as_bytes.view(np.dtype((np.void, as_bytes.shape[1]))).ravel()
    _, first, kinds = np.unique(rows, return_index=True, return_inverse=True)
    return first, kinds


def _questions(
    network: Network, table: Predictions, group: Sequence[PredictedTarget], cases: NDArray[np.intp]
) -> list[Posed]:
    """One question for each case, which covers a joint target or any number of single ones."""
    names = tuple(name for target in group for name in target.names)
    task = "joint" if len(group[0].names) > 1 else "marginal"
    observed = network.decode(table.codes[cases])
    if table.conditions.columns.empty:
        return [Posed(Query(task, names, given)) for given in observed]
    questions, sheet = [], table.sheet
    cells = table.conditions.iloc[cases].to_dict("records")
    for row, given, texts in zip(sheet.frame.index[cases], observed, cells, strict=True):
        conditions = parse_conditions(network, {str(key): text for key, text in texts.items()}, sheet, row)
        for name, state in conditions.given.items():
            if given.setdefault(name, state) != state:
                raise sheet.error(
                    f"{name} is {given[name]} in its column, but given as {state}.", f"row {row}"
                )
        # A table of cases may show the state that `do` set in the variable's own column.
        given = {name: state for name, state in given.items() if conditions.do.get(name) != state}
        conditions = replace(conditions, given=given)
        questions.append(posteriors.pose_row(network, task, names, conditions, sheet, row))
    return questions


def _solve(
    network: Network,
    table: Predictions,
    group: Sequence[PredictedTarget],
    cases: NDArray[np.intp],
    precision: Precision,
) -> list[_Truths]:
    (example,) = _questions(network, table, group, cases[:1])
    entries = np.array([example.entry(network, event) for target in group for event in target.events])
    values, errors = np.empty((2, len(cases), len(entries)))
    impossible, fixed = np.empty(len(cases), bool), np.empty((len(cases), len(group)), bool)
    for start in range(0, len(cases), SOLVED_TOGETHER):
        questions = _questions(network, table, group, cases[start : start + SOLVED_TOGETHER])
        for case, solution in enumerate(posteriors.solutions(network, questions), start):
            values[case] = solution.values()[entries]
            errors[case] = solution.engine_error(precision)[entries]
            impossible[case] = solution.impossible
            known = questions[case - start].question.fixed
            fixed[case] = [all(name in known for name in target.names) for target in group]
    spans = end_to_end(len(target.events) for target in group)
    return [
        _Truths(
            values=values[:, span], engine_error=errors[:, span], impossible=impossible, fixed=fixed[:, i]
        )
        for i, span in enumerate(spans)
    ]


def _grade(
    network: Network, target: PredictedTarget, truths: _Truths, standard: _Standard
) -> tuple[Grades, list[str]]:
    """Each figure's grade, and a note on any allowance that some figure needed."""
    places, notes = figures.as_a_column(target.figures, standard.table), []

    def graded(noise: Floats) -> Grades:
        return figures.grade(target.figures, places, truths.values, noise, standard.tolerance)

    noise = truths.engine_error
    if standard.could_be_float32:
        # A float32 engine's error can tip a rounded figure's last digit.
        noise = np.maximum(noise, rules.allowed(truths.values, "float32"))
    grades = graded(noise)
    if standard.could_be_float32 and (grades != graded(rules.allowed(truths.values, "float64"))).any():
        notes.append(posteriors.FLOAT32_NOTE)
    if network.rescaled:
        # Each table can move a posterior's numerator and its denominator. The cap keeps a real error visible.
        relative = min(2 * len(network) * network.rescaled, rules.RULES["float32"].relative)
        lenient = graded(noise + relative * truths.values)
        if (lenient != grades).any():
            grades = lenient
            notes.append(
                f"The model's rows do not quite sum to 1, so a relative error of {relative:.1g} passes."
            )
    grades[truths.impossible] = Grade.IMPOSSIBLE
    grades[truths.fixed[:, None] & np.isin(grades, (Grade.RIGHT, Grade.NAN))] = Grade.NOT_ASKED
    return grades, notes


def _result(
    network: Network, table: Predictions, target: PredictedTarget, truths: _Truths, grades: Grades
) -> Result:
    errors = np.nan_to_num(np.abs(target.figures.values - truths.values))
    worst = np.where(grades == grades.min(), errors, -1).argmax()
    case, column = (int(index) for index in np.unravel_index(worst, grades.shape))
    (posed,) = _questions(network, table, [target], np.array([case]))
    (solution,) = posteriors.solutions(network, [posed])
    event, row = target.events[column], table.sheet.frame.index[case]
    printed = table.printed(case, target.positions[column])
    judgement = figures.explain(
        Grade(grades[case, column]),
        posed.words(event),
        printed=printed,
        value=float(target.figures.values[case, column]),
        true=float(truths.values[case, column]),
        decimals=int(target.figures.decimals[case, column]),
        why_skipped=solution.why_skipped,
    )
    result = posteriors.figure_result(
        network,
        judgement,
        source=table.sheet.origin or "answers",
        row=row,
        posed=posed,
        event=event,
        printed=printed,
        method=solution.method,
    )
    by_case = grades.min(axis=1)
    asked = int((by_case != Grade.NOT_ASKED).sum())
    if result.accepted:
        reason = f"{result.target} is right in {asked:,} of {counted(asked, 'case')}."
    else:
        reason = f"{_tally(table, result.target, by_case, asked)} Row {row}: {judgement.reason}"
    if asked < len(by_case):
        reason += f" It is observed or set in {counted(len(by_case) - asked, 'other case')}."
    return replace(
        result, reason=reason, error=float(errors.max()), questions=asked, failures=_failures(by_case)
    )


def _unasked_result(network: Network, table: Predictions, target: PredictedTarget) -> Result:
    """The result of a target that is evidence in every case, as it is when its labels reached the tool."""
    (posed,) = _questions(network, table, [target], np.array([0]))
    reason = (
        f"{'; '.join(target.names)} is observed or set in every case, so no prediction of it was judged, and "
        "the other targets were judged given it. If the cases hold its labels, predict without them. "
        "If it is evidence, remove its predictions."
    )
    return posteriors.figure_result(
        network,
        Judgement("inconclusive", reason),
        source=table.sheet.origin or "answers",
        row=table.sheet.frame.index[0],
        posed=posed,
        event=target.events[0],
        printed=table.printed(0, target.positions[0]),
        method="",
    )


def _tally(table: Predictions, name: str, by_case: Grades, asked: int) -> str:
    """How many cases got each verdict other than a pass, and the first of their rows."""
    sentences = []
    for verdict in ("wrong", "undefined", "inconclusive"):
        kinds = [grade for grade, outcome in figures.OUTCOMES.items() if outcome[0] == verdict]
        rows = table.sheet.frame.index[np.isin(by_case, kinds)]
        if len(rows):
            share = f"{len(rows):,} of {counted(asked, 'case')}"
            sentences.append(f"{name} is {verdict} in {share} (rows: {listing(rows, LISTED_ROWS)}).")
    return " ".join(sentences)


def _failures(by_case: Grades) -> dict[str, int]:
    counts: Counter[str] = Counter()
    for grade, (verdict, symptom) in figures.OUTCOMES.items():
        if verdict in FAILURES:
            counts[f"{verdict}: {symptom}"] += int((by_case == grade).sum())
    return {way: count for way, count in counts.items() if count}
