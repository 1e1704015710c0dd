"""The task `write`: a library's own writer saves the model, and bncheck reads the file."""

import hashlib
import re
import tempfile
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from bncheck import formats
from bncheck.backends.manifest import Engine
from bncheck.errors import InputError, OutOfReach
from bncheck.model.network import ROUNDING, Floats, Network
from bncheck.tasks.common import numbering
from bncheck.tasks.common.digits import digits_shown
from bncheck.tasks.common.judgement import Assertion, Judgement, Malformed, Symptom
from bncheck.tasks.common.questions import FileQuestion
from bncheck.tasks.common.tables import compare_tables, returned_tables
from bncheck.tasks.common.task import Demand, Rng, Task, Trial, Truth, Workload
from bncheck.tasks.read import with_identifiers

FORMATS = ("bif", "xmlbif", "net", "xdsl", "uai", "dsc")
TIMED_FORMAT = "net"
"""Every toolkit that saves models has this one."""
FORBIDDEN = {
    Symptom.NOT_A_DISTRIBUTION: re.compile(r"negative, infinite or NaN|is all zeros|rows do not sum to 1"),
    Symptom.INVALID_FILE: re.compile(
        r"The XML is not valid|Expected a number|numbers here; the file has|numbers, one for each state"
        r"|its scope needs|The file ends after|after the last table|states and lists|has no states"
        r"|twice|has two tables|has no table|is missing\.|Unknown (variable|parent|state)|form a cycle"
        r"|A network has 1 to"
    ),
}
"""Our reader's refusals that no dialect of a format excuses. Any other may be syntax that only we do not know."""
WITH_BRACES = ("bif", "net", "dsc")

# A reproducer has no reader of its own, so it recognises the faulty file. Versions, dates and the positions of
# drawn nodes may differ from one saving to the next, and these two probes leave them out.
PROBABILITIES = (
    """b" ".join(word for word in answer.translate(bytes.maketrans(b"(),;<>", b" " * 6)).split()"""
    """ if not word.strip(b"0123456789.eE+-") and (word.count(b".") == 1 or b"e-" in word))"""
)
TEXT = """hashlib.sha256(answer.translate(None, b"0123456789")).hexdigest()"""


class WriteTask(Task[FileQuestion, Network]):
    name = "write"
    about = "saving a model file"

    def prepare(self, network: Network) -> Network:
        return with_identifiers(network)

    def draw(self, network: Network, rng: Rng) -> list[FileQuestion]:
        return [FileQuestion(self.name, format) for format in FORMATS]

    def solve(self, network: Network, question: FileQuestion) -> Truth[Network]:
        return Truth(network, "bncheck's reader")

    def arguments(self, network: Network, question: FileQuestion) -> dict[str, Any]:
        return {"format": question.format}

    def describe(self, question: FileQuestion) -> str:
        return f"saving as {question.format.upper()}"

    def judge(self, trial: Trial[FileQuestion, Network], engine: Engine, answer: Any) -> Judgement:
        if not isinstance(answer, bytes):
            raise Malformed("it is not the bytes of a file")
        found = _judge_file(trial.network, answer, trial.question.format)
        if found.verdict == "pass":
            return found
        probe = TEXT if found.symptom in (Symptom.INVALID_FILE, Symptom.MALFORMED) else PROBABILITIES
        seen = eval(probe, {"answer": answer, "hashlib": hashlib})
        return replace(found, assertion=Assertion(probe, f"got != {seen!r}"))

    def workloads(self) -> list[Workload]:
        about = f"saving the model as {TIMED_FORMAT.upper()}"
        return [Workload(name=self.name, task=self.name, about=about, draw=self._timed)]

    def _timed(self, network: Network, demand: Demand, rng: Rng) -> list[FileQuestion]:
        return [FileQuestion(self.name, TIMED_FORMAT) for _ in range(demand.calls)]


def _judge_file(network: Network, content: bytes, format: str) -> Judgement:
    try:
        saved = _read(content, format, "standard")
    except InputError as error:
        return _judge_refused(content, format, str(error))
    if format == "uai":
        found = _judge_nameless(network, saved)
    elif format == "net":  # Its rows are weights, which need not sum to 1.
        found = _judge_model(network, saved, format, miss=0.0)
    else:
        found = _judge_model(network, saved, format, miss=saved.rescaled)
    if found.symptom == Symptom.MISMATCH and _reverses_parents(network, content, format):
        return found.after("It reverses the parents.", symptom=Symptom.REVERSED_PARENTS)
    return found


def _read(content: bytes, format: str, parent_order: str) -> Network:
    """The model as other tools see it, with each row rescaled to sum to 1."""
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        path = Path(folder, f"model.{format}")
        path.write_bytes(content)
        try:
            return formats.load(path, normalize=True, parent_order=parent_order, identifiers=True)
        except InputError as error:
            raise InputError(str(error).replace(str(path), path.name)) from None


def _judge_refused(content: bytes, format: str, refusal: str) -> Judgement:
    symptoms = [symptom for symptom, pattern in FORBIDDEN.items() if pattern.search(refusal)]
    if not content.strip() or (format in WITH_BRACES and content.count(b"{") != content.count(b"}")):
        symptoms.append(Symptom.INVALID_FILE)
    file = f"{format.upper()} file"
    if not symptoms:
        reason = f"bncheck cannot read its {file}, which the format may still allow. {refusal}"
        return Judgement("inconclusive", reason)
    return Judgement(
        "wrong", f"Its {file} is not valid. {refusal}", symptom=symptoms[0], expected="a valid file"
    )


def _judge_nameless(network: Network, saved: Network) -> Judgement:
    """A UAI file is right if any order of its variables makes it the model."""
    in_order = numbering.by_position(network, saved)
    found = _judge_model(network, in_order, "uai", miss=saved.rescaled) if in_order else None
    if found and found.symptom != Symptom.MISMATCH:
        return found
    try:
        reordered = numbering.by_tables(network, saved)
    except OutOfReach:
        if found is None:
            raise
        return found  # The graph fits as it stands, so that is the order that the writer meant.
    if reordered:
        return _judge_model(network, reordered, "uai", miss=saved.rescaled)
    reason = "Its UAI file is not the model, in any order of the variables."
    return found or Judgement("wrong", reason, symptom=Symptom.MISMATCH, expected="the model")


def _judge_model(network: Network, saved: Network, format: str, *, miss: float) -> Judgement:
    """`miss` is how far the sum of the file's worst row is from 1."""
    file, ours = f"its {format.upper()} file", [v.table for v in network]
    try:
        theirs = _tables(network, saved)
    except Malformed as error:
        reason = f"It saves another model in {file}: {error}."
        return Judgement("wrong", reason, symptom=Symptom.MALFORMED, expected="the model")
    found = compare_tables(network, theirs, ours, "float64")
    if found.verdict == "pass" and miss <= ROUNDING:
        return found
    digits = digits_shown(theirs, ours)
    if digits is None:
        return found.after(f"In {file},", symptom=Symptom.MISMATCH)
    if miss > ROUNDING and digits_shown(theirs, ours, miss) is None:
        reason = f"In {file}, the sum of a row misses 1 by {miss:.3g}."
        return Judgement("wrong", reason, symptom=Symptom.NOT_A_DISTRIBUTION, expected="rows that sum to 1")
    if found.verdict == "pass":
        return found
    rounds = f"It rounds to {digits.words}"
    zeros = [np.where(table == 0, 0, right) for table, right in zip(theirs, ours, strict=True)]
    false_zero = compare_tables(network, zeros, ours, "float64")
    if false_zero.verdict != "pass":
        lead = f"{rounds}, and so a state that is possible gets zero. In {file},"
        return replace(false_zero, error=found.error).after(lead, symptom=Symptom.FALSE_ZERO)
    return found.after(f"{rounds}. In {file},", verdict="approximate", symptom="")


def _tables(network: Network, saved: Network) -> list[Floats]:
    return returned_tables(network, [(v.name, v.states, v.parents, v.table) for v in saved])


def _reverses_parents(network: Network, content: bytes, format: str) -> bool:
    """Whether the file is right when its rows are taken to run with the first parent fastest."""
    saved = _read(content, format, "agrum")
    named = numbering.by_position(network, saved) if format == "uai" else saved
    return named is not None and digits_shown(_tables(network, named), [v.table for v in network]) is not None
