"""The user's own cases as the page lists them: a row for each, the worst first."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from bncheck.results import store
from bncheck.results.ownership import Folder
from bncheck.results.report import Report
from bncheck.results.result import Result
from bncheck.tabular.cells import unescape

MOST_CHARACTERS = 250_000
"""The list ends when it takes about this much of the page, which has to stay small enough for a mail."""
CELL_MARKUP = 110
"""The characters that a cell takes beside its text."""
VERDICT_SUFFIX = " verdict"


class Answer(NamedTuple):
    verdict: str
    value: float | None
    """For the case's worst entry."""
    error: float | None
    """The largest in the case."""


class SheetRow(NamedTuple):
    ids: list[str]
    row: str
    evidence: str
    entry: str
    """The target and state with the largest error."""
    reference: float | None
    answers: list[Answer]


class CaseSheet(NamedTuple):
    id_names: list[str]
    backends: list[str]
    cases: list[SheetRow]
    verdicts: dict[str, int]
    """How many cases have each, listed or not."""


def case_sheet(report: Report[Result], folder: Path | None) -> CaseSheet | None:
    """None if the run has no table of cases that can be trusted to be its own."""
    table = _table(report, folder)
    if table is None:
        return None
    columns = [str(name) for name in table.columns]
    id_names = columns[: columns.index("row")]
    answers = columns[columns.index("reference") :]
    backends = [name.removesuffix(VERDICT_SUFFIX) for name in answers if name.endswith(VERDICT_SUFFIX)]
    worst = table.drop_duplicates("row")
    for backend in backends:
        errors = pd.to_numeric(table[f"{backend} error"]).groupby(table["row"]).max()
        worst = worst.assign(**{f"{backend} error": worst["row"].map(errors)})
    verdicts = {
        str(verdict): int(count) for verdict, count in worst["verdict"].value_counts(sort=False).items()
    }
    return CaseSheet(id_names, backends, list(_cases(worst, id_names, backends)), verdicts)


def _table(report: Report[Result], folder: Path | None) -> pd.DataFrame | None:
    if report.unfinished:
        return None
    if report.cases:
        return report.cases.to_frame(report.results)
    # A table that has been edited stays in the folder even when another run is stored there.
    if folder is None or Folder(folder).standing(store.CASES_FILE) not in ("run", "unrecorded"):
        return None
    table = pd.read_csv(folder / store.CASES_FILE, dtype=str, keep_default_na=False, na_values=[""])
    return table.rename(columns=unescape)


def _cases(worst: pd.DataFrame, id_names: list[str], backends: list[str]) -> Iterator[SheetRow]:
    characters = 0
    for _, cells in worst.iterrows():
        answers = [
            Answer(cells[name + VERDICT_SUFFIX], _number(cells[name]), _number(cells[f"{name} error"]))
            for name in backends
        ]
        case = SheetRow(
            ids=[_text(cells[name]) for name in id_names],
            row=_text(cells["row"]),
            evidence=_text(cells.get("evidence")),
            entry=f"{_text(cells['target'])}={_text(cells['state'])}",
            reference=_number(cells["reference"]),
            answers=answers,
        )
        yield case
        characters += len(repr(case)) + CELL_MARKUP * (len(backends) + 2)
        if characters > MOST_CHARACTERS:
            return


def _text(cell: str | None) -> str:
    return "" if pd.isna(cell) else unescape(str(cell))


def _number(cell: str | float) -> float | None:
    return None if pd.isna(cell) else float(cell)
