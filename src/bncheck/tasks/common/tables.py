"""Compares the tables that a library returns with ours, by name."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from bncheck import reference
from bncheck.errors import InputError, listing
from bncheck.model.diff import aligned
from bncheck.model.network import Floats, Network, Variable
from bncheck.tasks.common import rules
from bncheck.tasks.common.cases import cell_states
from bncheck.tasks.common.judgement import Judgement, Malformed
from bncheck.tasks.common.questions import SHOWN, pairs


def returned_tables(network: Network, answer: Any) -> list[Floats]:
    """An engine's tables, with variables, parents and states in the network's order."""
    try:
        found = {fields[0]: Variable(*fields[:4]) for fields in answer}
    except (TypeError, LookupError, InputError):
        raise Malformed("it is not a list of (name, states, parents, table)") from None
    if lacking := network.index.keys() - found:
        raise Malformed(f"it lacks the variables {listing(sorted(lacking), SHOWN)}")
    if added := found.keys() - network.index:
        raise Malformed(f"it adds the variables {listing(sorted(added), SHOWN)}")
    try:
        return [aligned(found[name], found, network) for name in network.names]
    except InputError as error:
        raise Malformed(str(error).rstrip(".")) from None


def compare_tables(
    network: Network, got: Sequence[Floats], expected: Sequence[Floats], precision: str
) -> Judgement:
    """Hold each entry to the rule for its precision."""
    worst, misses, wrong_entries = 0.0, [], 0
    for variable, theirs, ours in zip(network, got, expected, strict=True):
        bound = rules.allowed(ours, precision)
        error, index = rules.worst_miss(theirs, ours, bound)
        worst = max(worst, error)
        if index is not None:
            wrong_entries += rules.count_misses(theirs, ours, bound)
            cell = np.unravel_index(index, ours.shape)
            asked, probe = _name_entry(network, variable, [int(code) for code in cell])
            misses.append(
                rules.mismatch(asked, expected=ours[cell], got=theirs[cell], bound=bound[cell], probe=probe)
            )
    if misses:
        worst_miss = max(misses, key=lambda miss: math.inf if miss.error is None else miss.error)
        return replace(worst_miss, wrong_entries=wrong_entries)
    return Judgement("pass", error=worst)


def compare_with_counts(
    network: Network, got: Sequence[Floats], counts: Sequence[Floats], precision: str
) -> Judgement:
    """Hold tables to the estimate from some counts. A row with no count has no estimate, and is not judged."""
    expected = [v.table for v in reference.estimate(network, counts)]
    judged = [
        np.where(count.any(axis=-1, keepdims=True), theirs, ours)
        for count, theirs, ours in zip(counts, got, expected, strict=True)
    ]
    return compare_tables(network, judged, expected, precision)


def _name_entry(network: Network, variable: Variable, cell: Sequence[int]) -> tuple[str, str]:
    """One table entry in words, and as a reproducer's probe."""
    states = cell_states(network, variable, cell)
    *parents, own = pairs(states)
    asked = f"P({own} | {', '.join(parents)})" if parents else f"P({own})"
    return asked, f"entry(answer, {variable.name!r}, {states!r})"
