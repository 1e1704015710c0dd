"""The user's own cases, data and model file in a check: reading them, and naming their rows in the results."""

import hashlib
import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from bncheck import formats
from bncheck.api.models import Model
from bncheck.api.posing import Targets, match_names
from bncheck.errors import InputError, listing
from bncheck.harness.studies import Study
from bncheck.model.network import Codes, Network
from bncheck.results.details import FRAME, Input
from bncheck.results.result import Result, worst_finding
from bncheck.tasks import TASKS
from bncheck.tasks.common.questions import ModelFile
from bncheck.tasks.common.task import ModelSource, UserInputs

if TYPE_CHECKING:
    from bncheck.results.case_table import CaseTable
    from bncheck.tabular import Cases
    from bncheck.tabular.sheets import Source

NAMED_ROWS = 20
NOTHING_TO_ASK = "Every case observes every target, so there is nothing to ask. Empty the targets' cells."
ABOUT_DATA = (
    "The data was used to judge the libraries, and not the model's own tables. "
    "To judge those, run: bncheck verify MODEL --data FILE"
)


@dataclass
class UserTables:
    """The cases and the data as the tasks take them, with what the user should know about them."""

    inputs: UserInputs
    cases: "Cases | None" = None
    notes: list[str] = field(default_factory=list)
    frames: list[Input] = field(default_factory=list)
    """The checksums of those that came as DataFrames."""

    def notes_on(self, study: Study) -> list[str]:
        """The notes, with the rows that have no answer."""
        if self.cases is None:
            return self.notes
        tasks = [task for task in study.questions if TASKS[task].takes == "cases"]
        trials = [trial for task in tasks for trial in study.trials(task, self.inputs.seed)]
        impossible = sorted({trial.question.case for trial in trials if trial.truth.impossible})
        if not impossible:
            return self.notes
        rows = listing(self.cases.rows[impossible], NAMED_ROWS)
        return [*self.notes, f"The evidence is impossible in these rows: {rows}."]

    def naming_its_row(self, result: Result) -> Result:
        """The result with the row of its worst case."""
        if self.cases is None or result.worst is None:
            return result
        finding = worst_finding(result.findings)
        if finding.trial.question.case is None or finding.in_build:
            return result
        row = str(self.cases.rows[finding.trial.question.case])
        return replace(result, reason=f"Row {row}: {result.reason}", worst={**result.worst, "row": row})

    def case_table(self, study: Study) -> "CaseTable | None":
        tasks = [task for task, asked in study.questions.items() if asked and TASKS[task].gives_marginals]
        if self.cases is None or not tasks:
            return None
        from bncheck.results.case_table import CaseTable

        return CaseTable(self.cases, study.trials(tasks[0], self.inputs.seed))


def read_tables(
    network: Network, cases: "Source | None", targets: Targets, data: "Source | None", seed: int
) -> UserTables:
    names = match_names(network, targets)
    tables = UserTables(UserInputs(seed=seed))
    if names and cases is None:
        raise InputError("Targets are for the user's own cases. Give --cases too, or use the query command.")
    if cases is not None:
        tables.cases = _read(cases, network, "cases")
        tables.inputs = replace(tables.inputs, cases=network.decode(tables.cases.codes), targets=names)
        tables.notes += [*tables.cases.notes, *_about_observed_targets(network, tables.cases, names)]
        tables.frames += _frame_checksum("cases", cases, network, tables.cases.codes)
    if data is not None:
        rows = _read(data, network, "data")
        if rows.weights is not None:
            raise InputError(
                "The libraries' learners are judged on unweighted rows. Remove the column _weight."
            )
        tables.inputs = replace(tables.inputs, data=rows.codes)
        tables.notes += [*rows.notes, ABOUT_DATA]
        tables.frames += _frame_checksum("data", data, network, rows.codes)
    return tables


def study_of(label: str, network: Network, named: Sequence[str], inputs: UserInputs) -> Study:
    """The named tasks, or else the default ones, each with the user's own questions if it takes any."""
    inputs = replace(inputs, named_tasks=bool(named))
    tasks = named or [name for name, task in TASKS.items() if task.runs_by_default(inputs)]
    for role in inputs.tables:
        able = [name for name, task in TASKS.items() if task.takes == role]
        if set(able).isdisjoint(tasks):
            raise InputError(f"None of the chosen tasks uses {role}. These do: {listing(able)}.")
    own = {name: TASKS[name].from_user(network, inputs) for name in tasks}
    questions = {name: asked for name, asked in own.items() if asked is not None}
    on_cases = [asked for name, asked in questions.items() if TASKS[name].takes == "cases"]
    if on_cases and not any(on_cases):
        raise InputError(NOTHING_TO_ASK)
    return Study(label, network, tasks, questions)


def file_reader(model: Model, normalize: bool, parent_order: str | None) -> ModelSource | None:
    """Reads the model's own file, if it is one in a format that a library may know."""
    if not isinstance(model, str | os.PathLike):
        return None
    path = formats.locate(model)
    if formats.format_of(path) == "json":
        return None

    def read() -> ModelFile:
        keywords: dict[str, Any] = {"normalize": normalize, "parent_order": parent_order}
        return ModelFile(
            format=formats.format_of(path),
            content=formats.read_bytes(path),
            network=formats.load(path, identifiers=True, **keywords),
            path=os.fspath(model),
            reading={name: value for name, value in keywords.items() if value},
        )

    return ModelSource(read, path if path == Path(model) else None)


def checksums(sources: Sequence[tuple[str, object]]) -> list[Input]:
    """For each role and source that is a file or a catalogue name, its checksum."""
    found = []
    for role, source in sources:
        if isinstance(source, str | os.PathLike):
            with (formats.locate(source) if role == "model" else Path(source)).open("rb") as file:
                digest = hashlib.file_digest(file, "sha256").hexdigest()
            found.append(Input(role=role, source=str(source), sha256=digest))
    return found


def _frame_checksum(role: str, source: "Source", network: Network, codes: Codes) -> list[Input]:
    """It covers the states that were read, whatever the order of the model's variables and states."""
    if isinstance(source, str | os.PathLike):
        return []
    checksum = hashlib.sha256()
    for name in sorted(network.names):
        column, states = codes[:, network.position(name)], network[name].states
        for code in sorted(np.unique(column[column >= 0]), key=lambda code: states[code]):
            checksum.update(ascii((name, states[code], len(column))).encode())
            checksum.update(np.packbits(column == code).tobytes())
    return [Input(role=role, source=FRAME, sha256=checksum.hexdigest())]


def _read(source: "Source", network: Network, role: str) -> "Cases":
    from bncheck import tabular

    table = tabular.read(source, network)
    if not len(table.codes):
        raise InputError(f"The table of {role} has no rows.")
    return table


def _about_observed_targets(network: Network, cases: "Cases", targets: Sequence[str]) -> list[str]:
    observed = cases.codes >= 0
    notes = []
    if seen := [name for name in targets if observed[:, network.position(name)].any()]:
        notes.append(f"A target is not asked for in the cases that observe it: {listing(seen)}.")
    full = observed[:, [network.position(name) for name in targets or network.names]].all(axis=1)
    if full.any():
        rows = cases.rows[np.flatnonzero(full)]
        notes.append(f"These rows observe every target, so none is asked: {listing(rows)}.")
    return notes
