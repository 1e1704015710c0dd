"""The task `read`: a library's own reader loads a file, and its tables are compared with ours."""

import re
import warnings
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from bncheck import formats
from bncheck.backends.manifest import Engine
from bncheck.contract import RenamedTables, Tables
from bncheck.errors import InputError, listing
from bncheck.formats.draft import first_parent_fastest
from bncheck.formats.names import identifiers
from bncheck.model.keeping import per_network
from bncheck.model.network import ROUNDING, Floats, Network, Variable
from bncheck.tasks.common.forms import FORMS
from bncheck.tasks.common.judgement import Judgement, Symptom
from bncheck.tasks.common.misreads import effect_of_misread
from bncheck.tasks.common.questions import SHOWN, FileQuestion
from bncheck.tasks.common.regions import PART_ENTRIES, PART_VARIABLES, small_part
from bncheck.tasks.common.tables import compare_tables, returned_tables
from bncheck.tasks.common.task import Demand, Rng, Task, Trial, Truth, UserInputs, Workload

FORMATS = ("bif", "xmlbif", "net", "xdsl", "uai")
"""A reader must read these as bncheck writes them, unless its adapter says that the library lacks one."""
KEPT_ROUNDING = ROUNDING + 1e-6
"""A library may keep a rounded row as it is written, in float32, where bncheck rescales it."""


class ReadTask(Task[FileQuestion, Network]):
    name = "read"
    about = "loading a model file"
    takes = "file"

    def prepare(self, network: Network) -> Network:
        return with_identifiers(network)

    def draw(self, network: Network, rng: Rng) -> list[FileQuestion]:
        """With no file of the user's, one that bncheck writes in each format."""
        return [FileQuestion(self.name, format) for format in FORMATS]

    def draw_at_scale(self, network: Network, rng: Rng) -> tuple[Network, list[FileQuestion]]:
        """Every other form and format. A refusal shows that no wrong model was loaded, so it fails no check."""
        part = small_part(network, PART_VARIABLES, PART_ENTRIES)
        others = [q for q in self.draw_varied(part, rng) if q.form or q.format not in FORMATS]
        return part, [
            replace(question, may_refuse=True, auxiliary=True)
            for question in others
            if self.askable(part, question)
        ]

    def draw_varied(self, network: Network, rng: Rng) -> list[FileQuestion]:
        """A hunt lists each cause apart, so there the refusal of a routine form is worth a finding."""
        return [
            FileQuestion(self.name, format, form=form.name, may_refuse=not form.routine)
            for format, forms in FORMS.items()
            for form in forms.values()
        ]

    def askable(self, network: Network, question: FileQuestion) -> bool:
        """A form needs something to change, such as a variable with parents."""
        if not question.form:
            return True
        return _written_text(network, question) != _plain_text(with_identifiers(network), question.format)

    def simpler(self, network: Network, question: FileQuestion) -> Iterator[FileQuestion]:
        if question.form and FORMS[question.format][question.form].plainer:
            yield replace(question, form=FORMS[question.format][question.form].plainer)

    def from_user(self, network: Network, inputs: UserInputs) -> list[FileQuestion] | None:
        if inputs.file is None:
            return None
        file = inputs.file.read()
        cases, targets = _in_the_files_names(network, file.network, inputs)
        may_refuse = not inputs.named_tasks
        return [FileQuestion(self.name, file.format, file, cases, targets, may_refuse=may_refuse)]

    def runs_by_default(self, inputs: UserInputs) -> bool:
        return inputs.own_file is not None

    def solve(self, network: Network, question: FileQuestion) -> Truth[Network]:
        if question.file:
            return Truth(question.file.network, "bncheck's reader")
        model = _written_model(network, question)
        if question.format == "uai":  # It has no names, only positions.
            positions = {name: str(i) for name, i in model.index.items()}
            model = model.renamed(positions, lambda v: map(str, range(len(v.states))))
        return Truth(model, "bncheck's writer")

    def arguments(self, network: Network, question: FileQuestion) -> dict[str, Any]:
        if question.file:
            return {"content": question.file.content, "format": question.format}
        return {"content": _written_text(network, question).encode(), "format": question.format}

    def describe(self, question: FileQuestion) -> str:
        file = f"the {question.format.upper()} file"
        return f"{file} with {question.form}" if question.form else file

    def judge(self, trial: Trial[FileQuestion, Network], engine: Engine, answer: Any) -> Judgement:
        network, question = trial.truth.value, trial.question
        tables = returned_tables(network, answer)
        found = _judge_tables(network, tables, f"In {self.describe(question)},")
        notes = [found.reason]
        if question.file and (misread := misread_model(trial, answer, found)):
            notes.append(effect_of_misread(network, misread, question.cases, question.targets))
        renamed = renamings(answer)
        if question.file and renamed:
            notes.append(f"It renames the variables: {listing(renamed, SHOWN)}.")
        return replace(found, reason=" ".join(filter(None, notes)))

    def judge_exception(self, question: FileQuestion, message: str) -> Judgement | None:
        if not question.may_refuse:
            return None
        return Judgement("unsupported", f"It refuses {self.describe(question)}: {message.rstrip('.')}.")

    def workloads(self) -> list[Workload]:
        return [Workload(name=self.name, task=self.name, about=self.about, draw=self._timed)]

    def _timed(self, network: Network, demand: Demand, rng: Rng) -> list[FileQuestion]:
        return list(demand.own) or self.draw(network, rng)


@per_network
def with_identifiers(network: Network) -> Network:
    """Every format holds identifiers, so a library is never blamed for a name that its format forbids."""

    def states(variable: Variable) -> list[str]:
        plain = identifiers(variable.states, re.ASCII)
        return [plain[state] for state in variable.states]

    return Network(network.renamed(identifiers(network.names, re.ASCII), states), "model")


def _written_model(network: Network, question: FileQuestion) -> Network:
    return FORMS[question.format][question.form].model(with_identifiers(network))


def _written_text(network: Network, question: FileQuestion) -> str:
    model = _written_model(network, question)
    return FORMS[question.format][question.form].rewrite(_plain_text(model, question.format), model)


@per_network
def _plain_text(model: Network, format: str) -> str:
    with warnings.catch_warnings(action="ignore"):
        return formats.dumps(model, format)


def misread_model(trial: Trial[FileQuestion, Network], answer: Any, judgement: Judgement) -> Network | None:
    """The network that a reader loaded in place of the right one, unless it is right or no network at all."""
    if judgement.verdict != "wrong" or judgement.symptom in (Symptom.WEIGHTS, Symptom.MALFORMED):
        return None
    network = trial.truth.value
    try:
        return network.with_tables(_rescaled(table, np.inf) for table in returned_tables(network, answer))
    except InputError:
        return None


def renamings(answer: RenamedTables | Tables) -> list[str]:
    """In words, each variable to which a reader gave another name than the file's."""
    names = {fields[0]: fields[4] for fields in answer if len(fields) == 5}
    return [f"{ours} is {theirs!r}" for ours, theirs in names.items() if ours != theirs]


def _in_the_files_names(
    loaded: Network, in_file: Network, inputs: UserInputs
) -> tuple[list[dict[str, str]] | None, tuple[str, ...]]:
    """The user's cases and targets. A file that bncheck saved may hold identifiers in place of their names."""
    cases = None if inputs.cases is None else in_file.decode(loaded.encode(inputs.cases))
    return cases, tuple(in_file.names[loaded.position(name)] for name in inputs.targets)


def _judge_tables(network: Network, raw: list[Floats], place: str) -> Judgement:
    got, ours = [_rescaled(table, KEPT_ROUNDING) for table in raw], [v.table for v in network]

    def agree(tables: list[Floats], expected: list[Floats]) -> bool:
        return compare_tables(network, tables, expected, "float32").verdict == "pass"

    found = compare_tables(network, got, ours, "float64")
    if found.verdict == "pass":
        return found
    if agree(got, ours):
        found = found.after(f"It rounds to float32. {place}", verdict="approximate")
        if any(((theirs == 0) & (right > 0)).any() for theirs, right in zip(got, ours, strict=True)):
            return found.after("A state that is possible gets zero.", symptom=Symptom.FALSE_ZERO)
        return found
    found = compare_tables(network, got, ours, "float32").after(place)
    if agree([_rescaled(table, np.inf) for table in raw], ours):
        lead = "It keeps the file's weights, which do not sum to 1."
        if all(map(_has_one_scale, raw)):
            return found.after(lead, verdict="approximate")
        return found.after(f"{lead} Their sums differ, which changes posteriors.", symptom=Symptom.WEIGHTS)
    if agree(got, [first_parent_fastest(table) for table in ours]):
        return found.after("It reverses the parents.", symptom=Symptom.REVERSED_PARENTS)
    return found


def _has_one_scale(table: Floats) -> bool:
    """Whether all rows have the same sum, which then cancels out of a posterior."""
    sums = table.sum(axis=-1)
    return bool(np.allclose(sums, sums.max(), rtol=2 * KEPT_ROUNDING, atol=0))


def _rescaled(table: Floats, most: float) -> Floats:
    """The table with each row that misses 1 by no more than `most` rescaled."""
    sums = table.sum(axis=-1, keepdims=True)
    return table / np.where((np.abs(sums - 1) <= most) & (sums > 0), sums, 1)
