"""The text of repro.py: the adapter's own code, the network, the calls, and a check of the answer."""

import hashlib
import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from bncheck.backends.driver import BATCH, Call, CallStep, steps
from bncheck.errors import printable
from bncheck.harness.trials import request
from bncheck.hunting.examples import Failure
from bncheck.hunting.excerpt import excerpt
from bncheck.hunting.metamorphic import RELATIONS
from bncheck.model.network import Network
from bncheck.tasks.common.judgement import Assertion

WRONG = "The fault is there"
HANG_SECONDS = 6
"""A script that shows a hang gives up after this."""
LONGEST_QUOTED = 400
"""A longer answer is recognised by its checksum."""
COMMENT_WIDTH = 100

_PINNED = """\
# The order of sets may matter, so a script restarts itself with a fixed one.
if os.environ.get("PYTHONHASHSEED") != "0" and globals().get("__file__", "").endswith(".py"):
    sys.exit(subprocess.call([sys.executable, __file__], env={**os.environ, "PYTHONHASHSEED": "0"}))"""
_VARIABLE = 'Variable = namedtuple("Variable", "name states parents table")'
_IGNORED = """\
try:
    {}
except Exception:
    pass  # It may refuse this call, but must still answer the next."""
_ENTRY = """\
def entry(tables, name, states):
    found = {variable: (list(own), parents, table) for variable, own, parents, table, *_ in tables}
    _, parents, table = found[name]
    return table[tuple(found[v][0].index(states[v]) for v in (*parents, name))]"""
_PLAIN = """\
def plain(value):
    if isinstance(value, dict):
        return sorted((key, plain(item)) for key, item in value.items())
    if isinstance(value, (list, tuple)):
        return [plain(item) for item in value]
    return value.tolist() if hasattr(value, "tolist") else value"""


def script(failure: Failure, adapter: Path, sentences: Sequence[str], *, standalone: bool) -> str:
    """A program that exits non-zero while the fault is there.

    It gives the engine a plain list of variables if `standalone`, and otherwise a bncheck Network.
    """
    engine, network = failure.example.engine, failure.finding.trial.network
    calls = request(network, engine, failure.asked).calls
    methods = [call.method for call in calls] + [call.earlier[0] for call in calls if call.earlier]
    wanted = {method + suffix for method in methods for suffix in ("", BATCH)}
    code = excerpt(adapter, engine.class_name, wanted)
    options = "".join(f", {name}={value!r}" for name, value in engine.options.items())
    assertion = failure.finding.judgement.assertion
    keep = assertion is not None and "answers[" in assertion.probe

    def asking(network: Network, calls: Sequence[Call]) -> str:
        build = f"engine = {engine.class_name}(network{options})"
        lines = _calls(calls, failure, code.methods, keep, build)
        return "\n".join([_network(network, standalone), "", build, *lines])

    body = _checked(failure, asking(network, calls))
    relation = failure.example.relation
    if relation:
        change = RELATIONS[relation](failure.example.network)
        asked = [question.to_json() for question in failure.asked]
        questions = [q for q in failure.example.questions if change.question(q).to_json() in asked]
        first = asking(change.original, request(change.original, engine, questions).calls)
        before = f"before = np.asarray(answer)[{change.positions(questions[failure.position])}]"
        body = f"{first}\n{before}\n\n# After {relation}:\n{body}"
    helpers = [source for call, source in (("entry(", _ENTRY), ("plain(", _PLAIN)) if call in body]
    imports = [*code.imports, "import numpy as np"]
    if standalone:
        imports.append("from collections import namedtuple")
        body = f"{_VARIABLE}\n{body}"
    else:
        imports.append("from bncheck import Network, Variable")
    return "\n\n\n".join([_head(sentences, imports, body), *code.definitions, *helpers, body]) + "\n"


def _head(sentences: Sequence[str], imports: Sequence[str], body: str) -> str:
    lines = ["# coding: utf-8"]
    for sentence in sentences:
        lines += textwrap.wrap(
            printable(sentence), COMMENT_WIDTH, initial_indent="# ", subsequent_indent="# "
        )
    lines += [f"import {name}" for name in ("faulthandler", "hashlib") if f"{name}." in body]
    lines += ["import os", "import subprocess", "import sys", "", _PINNED, ""]
    lines += sorted(set(imports), key=lambda line: (line.startswith("from"), line))
    return "\n".join(lines)


def _literal(value: Any) -> str:
    if isinstance(value, np.ndarray):
        return f"np.array({value.tolist()!r})"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key!r}: {_literal(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(_literal, value)) + "]"
    if isinstance(value, bytes):
        return "(\n" + "".join(f"    {line!r}\n" for line in value.splitlines(keepends=True)) + ")"
    return repr(value)


def _network(network: Network, standalone: bool) -> str:
    rows = [
        f"    Variable({', '.join(map(_literal, (v.name, v.states, v.parents, v.table)))})," for v in network
    ]
    opening, closing = ("[", "]") if standalone else ("Network([", "])")
    return "\n".join(
        ["# table[first parent]...[last parent][own state]", f"network = {opening}", *rows, closing]
    )


def _calls(calls: Sequence[Call], failure: Failure, methods: set[str], keep: bool, build: str) -> list[str]:
    """The calls that the worker made, up to the one that fails. With `keep`, the earlier `answers` are kept."""
    lines = ["answers = []"] if keep else []
    position, made = failure.position, 0
    for step in steps(calls, methods.__contains__, len(calls)):
        if step.earlier:
            if made:
                lines.append(build)
            lines.append(_IGNORED.format(_source(step.earlier)))
        call = _source(step)
        if step.method.endswith(BATCH):
            last, kept = f"{call}[{position - made}]", f"answers.extend({call})"
        else:
            last, kept = call, f"answers.append({call})"
        statuses = set(failure.statuses[made : made + len(step.batch)])
        made += len(step.batch)
        if made > position:
            break
        if statuses <= {"ok"}:
            lines.append(kept if keep else call)
        else:
            lines.append(_IGNORED.format(call))
            if keep:
                lines.append(f"answers += {[None] * len(step.batch)}")
        was_rebuilt = "error" in statuses and not step.method.endswith(BATCH)
        if step.earlier or was_rebuilt:
            lines.append(build)
    return [*lines, f"answer = {last}"]


def _source(step: CallStep) -> str:
    if step.method.endswith(BATCH):
        return f"engine.{step.method}({_literal(step.batch)})"
    arguments = ", ".join(f"{name}={_literal(value)}" for name, value in step.batch[0].items())
    return f"engine.{step.method}({arguments})"


def _checked(failure: Failure, asking: str) -> str:
    judgement = failure.finding.judgement
    if judgement.verdict == "timeout":
        timer = f"faulthandler.dump_traceback_later({HANG_SECONDS}, exit=True)  # Exits with status 1."
        setup, _, last = asking.rpartition("\n")
        if failure.finding.trial.truth.impossible:
            last = f'try:\n    {last}\nexcept Exception as error:\n    print("It refuses, rightly:", error)'
        return f"{timer}\n{setup}\n{last}"
    if judgement.verdict != "wrong":
        return f"{asking}\nprint(answer)"
    assertion, right = _assertion(failure)
    complaint = f"{WRONG}. {right}. Given: "
    check = f"got = {assertion.probe}\nif not ({assertion.test}):\n    sys.exit({complaint!r} + str(got))"
    return f"{asking}\n{check}\nprint('The answer is right now.')"


def _assertion(failure: Failure) -> tuple[Assertion, str]:
    """How the script checks the answer, and what it says of the right one."""
    judgement = failure.finding.judgement
    if judgement.assertion is None:
        return _differs_from(failure.finding.outcome.value), "This is the answer described above"
    if failure.example.relation:
        probe = judgement.assertion.probe
        unchanged = f"np.isclose(got, {probe.replace('answer', 'before')}, rtol=1e-12, atol=0)"
        return Assertion(probe, unchanged), "It should not change"
    return judgement.assertion, f"Right: {judgement.expected!r}"


def _differs_from(answer: Any) -> Assertion:
    """Where no single number shows the fault, the script looks for the very answer that was judged."""
    namespace: dict[str, Any] = {}
    exec(_PLAIN, namespace)
    probe, seen = "repr(plain(answer))", repr(namespace["plain"](answer))
    if len(seen) > LONGEST_QUOTED:
        probe = f"hashlib.sha256({probe}.encode()).hexdigest()"
        seen = hashlib.sha256(seen.encode()).hexdigest()
    return Assertion(probe, f"got != {seen!r}")
