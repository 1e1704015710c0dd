"""A network's picture in the report, with the variables of each wrong or approximate answer marked."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from bncheck.drawing.graph import Mark, Node, svg, with_neighbours
from bncheck.model.network import Network
from bncheck.results.result import Result, WorstCase
from bncheck.tasks.common.judgement import VERDICTS

MOST_VARIABLES = 80
"""Beyond this, only the variables that were asked about and their neighbours are drawn."""
MOST_FINDINGS = 30
CONDITIONS = ("given", "do", "likelihood")


class MarkedResult(NamedTuple):
    result: Result
    asked: list[str]
    """The variables whose answer was off."""
    given: list[str]
    """Those that it was conditioned on."""


class Diagram(NamedTuple):
    svg: str
    """Empty if the network is too large and nothing in it is marked."""
    nodes: list[Node]
    findings: list[MarkedResult]


def draw(network: Network, results: Sequence[Result]) -> Diagram:
    inexact = [r for r in results if r.verdict in ("wrong", "approximate")]
    found = [_finding(network, r, r.worst) for r in gravest_first(inexact)[:MOST_FINDINGS] if r.worst]
    findings = [finding for finding in found if finding.asked]
    marks: dict[str, Mark] = {}
    for finding in findings:
        for name in finding.asked:
            marks.setdefault(name, "wrong" if finding.result.failed else "approximate")
    names = list(network.names)
    if len(names) > MOST_VARIABLES:
        names = with_neighbours(marks, network.arcs)[:MOST_VARIABLES]
    for finding in findings:
        for name in finding.given:
            marks.setdefault(name, "given")
    nodes = [Node(name, marks.get(name, "plain")) for name in names]
    return Diagram(svg(network.name, nodes, network.arcs) if nodes else "", nodes, findings)


def gravest_first(results: Sequence[Result]) -> list[Result]:
    return sorted(results, key=lambda r: (VERDICTS.index(r.verdict), -(r.error or 0)))


def _finding(network: Network, result: Result, worst: WorstCase) -> MarkedResult:
    """The variables of the worst entry, such as `P(A=a, B=b | C=c)`, or else of the worst question."""
    question = worst["question"]
    event, *conditions = re.split(r" \| | given ", worst["asked"], maxsplit=1)
    given = {name for key in CONDITIONS for name in question.get(key, ())}
    given |= _assigned(network, "".join(conditions))
    asked = _assigned(network, event)
    if result.task == "mpe":
        asked = set(network.names) - given
    elif result.task == "joint" or not asked:  # The words of a long joint leave some of its targets out.
        asked = set(question.get("targets", ()))
    return MarkedResult(
        result,
        asked=[name for name in network.names if name in asked],
        given=[name for name in network.names if name in given],
    )


def _assigned(network: Network, text: str) -> set[str]:
    """The variables to which a text gives a state."""
    text = f", {text}"
    return {name for name in network.names if f"({name}=" in text or f", {name}=" in text}
