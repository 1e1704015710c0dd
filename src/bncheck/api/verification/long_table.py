"""Judging a figure in each row: a table from a paper or a lecture, or a UAI .MAR file."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from bncheck.api.verification import posteriors
from bncheck.api.verification.posteriors import Posed, Solution
from bncheck.api.verification.verified import Verified
from bncheck.errors import InputError
from bncheck.formats import uai
from bncheck.model.network import Floats, Network
from bncheck.paths import PathLike
from bncheck.results.result import Result
from bncheck.tabular.answers import Answers, PrintedAnswer, read_answers
from bncheck.tabular.conditions import Conditions
from bncheck.tabular.numerals import read_figures
from bncheck.tabular.sheets import Sheet
from bncheck.tasks.common import figures
from bncheck.tasks.common.figures import Grade, Grades, Places


def verify(network: Network, sheet: Sheet, tolerance: float | None) -> Verified:
    answers = read_answers(sheet, network)
    return _verify(network, sheet, answers, figures.as_shown(answers.figures), tolerance)


def verify_marginals(
    network: Network, path: Path, evidence: PathLike | None, tolerance: float | None
) -> Verified:
    printed = uai.read_marginals(path, network)
    conditions = Conditions(given=uai.read_evidence(evidence_file(path, evidence), network))
    rows = [
        PrintedAnswer(row=place, event={target: state}, conditions=conditions, printed=text)
        for place, (target, state, text) in enumerate(printed, 1)
    ]
    frame = pd.DataFrame({"probability": [row.printed for row in rows]}, index=[row.row for row in rows])
    sheet = Sheet(frame, str(path))
    answers = Answers(rows, read_figures(sheet, 0), notes=[])
    return _verify(network, sheet, answers, figures.in_one_format(answers.figures), tolerance)


def evidence_file(path: Path, evidence: PathLike | None) -> PathLike:
    """The file that holds the evidence of a .MAR file."""
    beside = path.with_suffix(".evid")
    if evidence is None and not beside.exists():
        raise InputError(
            f"{path} does not hold its evidence, and there is no {beside.name} beside it. "
            "Name the evidence file; for no evidence, it holds just 0."
        )
    return evidence or beside


def _verify(
    network: Network, sheet: Sheet, answers: Answers, places: Places, tolerance: float | None
) -> Verified:
    questions = _questions(network, sheet, answers.rows)
    distinct = list(dict.fromkeys(questions))
    solved = dict(zip(distinct, posteriors.solutions(network, distinct), strict=True))
    entries = [posed.entry(network, row.event) for posed, row in zip(questions, answers.rows, strict=True)]

    def by_row(of: Callable[[Solution], Floats]) -> Floats:
        arrays = {posed: of(solution) for posed, solution in solved.items()}
        return np.array([arrays[posed][entry] for posed, entry in zip(questions, entries, strict=True)])

    true, noise = by_row(Solution.values), by_row(Solution.rounding_error)
    grades, notes = figures.grade(answers.figures, places, true, noise, tolerance), answers.notes
    if answers.is_float32 or figures.precision_of(answers.figures) == "float32":
        noise = by_row(lambda solution: solution.engine_error("float32"))
        lenient = figures.grade(answers.figures, places, true, noise, tolerance)
        if (lenient != grades).any():
            grades, notes = lenient, [*notes, posteriors.FLOAT32_NOTE]
    grades[[solved[question].impossible for question in questions]] = Grade.IMPOSSIBLE

    source = sheet.origin or "answers"
    results = _results(network, source, answers, [(each, solved[each]) for each in questions], grades, true)
    return Verified(results, notes)


def _questions(network: Network, sheet: Sheet, rows: Sequence[PrintedAnswer]) -> list[Posed]:
    """Each row's question. Single targets under the same conditions share one, and so do a joint's states."""
    groups: dict[tuple[str, tuple[str, ...]], list[int]] = {}
    for position, answer in enumerate(rows):
        joint = tuple(answer.event) if len(answer.event) > 1 else ()
        groups.setdefault((repr(answer.conditions), joint), []).append(position)
    questions = {}
    for (_, joint), positions in groups.items():
        first = rows[positions[0]]
        targets = list(dict.fromkeys(name for position in positions for name in rows[position].event))
        task = "joint" if joint else "marginal"
        question = posteriors.pose_row(network, task, targets, first.conditions, sheet, first.row)
        questions.update(dict.fromkeys(positions, question))
    return [questions[position] for position in range(len(rows))]


def _results(
    network: Network,
    source: str,
    answers: Answers,
    solved: Sequence[tuple[Posed, Solution]],
    grades: Grades,
    true: Floats,
) -> list[Result]:
    results: list[Result] = []
    for i, (answer, (posed, solution)) in enumerate(zip(answers.rows, solved, strict=True)):
        judgement = figures.explain(
            Grade(grades[i]),
            posed.words(answer.event),
            printed=answer.printed,
            value=float(answers.figures.values[i]),
            true=float(true[i]),
            decimals=int(answers.figures.decimals[i]),
            why_skipped=solution.why_skipped,
        )
        result = posteriors.figure_result(
            network,
            judgement,
            source=source,
            row=answer.row,
            posed=posed,
            event=answer.event,
            printed=answer.printed,
            method=solution.method,
        )
        results.append(result)
    return results
