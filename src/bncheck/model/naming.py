"""What people type in place of the model's own names: display names, and measurements for intervals.

A variable's or a state's own name always wins.
"""

import itertools
import math
import re
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from bncheck.errors import InputError, listing
from bncheck.model.keeping import per_network
from bncheck.model.legend import Interval, Intervals, edge_text, legend_of
from bncheck.model.matching import (
    CACHED_CHOICES,
    candidates,
    match_state,
    match_variable,
    number,
)
from bncheck.model.network import Codes, Network, Variable

_EDGE = r"[+-]?(?:[iI]nf|\d+(?:\.\d*)?(?:e[+-]?\d+)?)"
# What `cut` writes in pandas and in R, such as (0, 30] and [0.5,Inf).
_CUT_LABEL = re.compile(rf"(?P<left>[(\[])(?P<low>{_EDGE}), ?(?P<high>{_EDGE})(?P<right>[)\]])")
_PLAIN_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?")


def has_display_names(network: Network) -> bool:
    return bool(_names_by_title(network))


def headings(network: Network) -> tuple[str, ...]:
    """Everything that a variable's column may be called."""
    return (*network.names, *_names_by_title(network))


def cell_values(network: Network) -> set[str]:
    """Every state's name and display name."""
    return {text for v in network for text in (*v.states, *legend_of(v).state_titles) if text}


@per_network
def _names_by_title(network: Network) -> dict[str, list[str]]:
    names: dict[str, list[str]] = {}
    for v in network:
        if legend_of(v).title:
            names.setdefault(legend_of(v).title, []).append(v.name)
    return names


def variables_called(network: Network, text: object) -> list[str]:
    """The names of all the variables that the text could stand for."""
    by_title = _names_by_title(network)
    named = candidates(text, network.names)
    if named or not by_title:
        return named
    return [name for title in candidates(text, tuple(by_title)) for name in by_title[title]]


def own_name(network: Network, text: str) -> str:
    """The name of the variable that has this display name. Any other text is returned as it is."""
    if candidates(text, network.names):
        return text
    names = variables_called(network, text)
    if len(names) > 1:
        raise InputError(f"{text!r} is the display name of {listing(map(repr, names))}. Use one of those.")
    return names[0] if names else text


def states_called(variable: Variable, text: str) -> list[str]:
    """All the states that the text could name, by their names or else their display names."""
    titles = legend_of(variable).state_titles
    named = candidates(text, variable.states)
    if named or not titles or not text.strip():
        return named
    found = candidates(text, titles)
    return [state for state, title in zip(variable.states, titles, strict=True) if title in found]


def named_state(variable: Variable, text: str) -> str:
    """The state with this name or display name."""
    states = states_called(variable, text)
    if len(states) > 1 and not candidates(text, variable.states):
        raise InputError(f"{text!r} is the display name of {listing(map(repr, states))}. Use one of those.")
    return match_state(variable, states[0] if len(states) == 1 else text)


def measured_state(variable: Variable, text: str) -> str | None:
    """The state whose interval holds a measurement. None if the text names a state, or measures nothing."""
    intervals = _intervals(legend_of(variable).edges, variable.states)
    value = None if intervals is None else number(text)
    if intervals is None or value is None or states_called(variable, text):
        return None
    code = intervals.code(float(value))
    if code is None:
        spans = listing(_written(interval) for interval, _ in intervals.ascending)
        raise InputError(f"{text.strip()} is outside every interval of {variable.name}: {spans}.")
    return variable.states[code]


def plainly_measured(variable: Variable, cells: Sequence[object]) -> Codes:
    """The state of each plain number that is inside an interval, for a whole column at once.

    Every other cell gets -1 and is left to `measured_state`, as are all if a number could name a state.
    """
    legend, codes = legend_of(variable), np.full(len(cells), -1)
    intervals = _intervals(legend.edges, variable.states)
    names = (*variable.states, *legend.state_titles)
    if intervals is None or any(number(name) is not None for name in names):
        return codes
    values = np.array(
        [float(text) if _PLAIN_NUMBER.fullmatch(text) else math.nan for text in map(str, cells)]
    )
    for code, interval in enumerate(intervals.of_states):
        codes[(interval.low < values) & (values < interval.high)] = code
    return codes


def _written(interval: Interval) -> str:
    left = "[" if interval.includes_low else "("
    right = "]" if interval.includes_high else ")"
    return f"{left}{edge_text(interval.low)}, {edge_text(interval.high)}{right}"


@lru_cache(maxsize=CACHED_CHOICES)
def _intervals(edges: tuple[float, ...], states: tuple[str, ...]) -> Intervals | None:
    """The intervals that labels from `cut` spell out, or else those between the model's edges."""
    labels = [label for label in map(_CUT_LABEL.fullmatch, states) if label]
    if len(labels) == len(states):
        intervals = [
            Interval(float(label["low"]), float(label["high"]), label["left"] == "[", label["right"] == "]")
            for label in labels
        ]
        if all(itertools.starmap(_is_below, itertools.pairwise(sorted(intervals)))):
            return Intervals(tuple(intervals))
    return Intervals.between(edges) if edges else None


def _is_below(one: Interval, other: Interval) -> bool:
    if one.high == other.low:
        return not (one.includes_high and other.includes_low)
    return one.high < other.low


def own_item(network: Network, item: str, *, has_state: bool = True) -> str:
    """An item such as `Age in years=57` in the model's own names, as far as they are known."""
    return _own_item(network, item, has_state)


@per_network  # A table of answers repeats its items, row after row.
def _own_item(network: Network, item: str, has_state: bool) -> str:
    splits = [(item[: sign.start()], item[sign.end() :]) for sign in re.finditer("=", item)]
    known = [(typed, value) for typed, value in splits if variables_called(network, typed)]
    if len(known) != 1:
        return item
    [(typed, value)] = known
    name = match_variable(network, own_name(network, typed))
    return f"{name}={own_state(network[name], value) if has_state else value}"


def own_state(variable: Variable, text: str) -> str:
    """The state for a display name or a measurement. Any other text is returned as it is."""
    if states_called(variable, text) and not candidates(text, variable.states):
        return named_state(variable, text)
    return measured_state(variable, text) or text
