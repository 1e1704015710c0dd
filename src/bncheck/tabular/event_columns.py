"""Columns of probabilities that are named for their event, such as `Target=state`."""

import re
from collections.abc import Collection

from bncheck.errors import InputError, listing, unknown
from bncheck.model import naming
from bncheck.model.items import parse_given
from bncheck.model.legend import legend_of
from bncheck.model.network import Network
from bncheck.tabular import conditions
from bncheck.tabular.numerals import read_figures
from bncheck.tabular.sheets import Sheet

Event = dict[str, str]

_PROBABILITY = r"(?:p|pr|prob|proba|probability)"
_WRAPPED = re.compile(rf"{_PROBABILITY}\s*\((.*)\)", re.IGNORECASE)
# R makes `Target.state` of `Target=state`, and `P.Target.state.` of `P(Target=state)`.
_PREFIXED = re.compile(rf"{_PROBABILITY}[_.](.*?)\.?", re.IGNORECASE)
_USUAL_GAP, _ANY_GAP = "[_=]", "[_=.]"
_WORD = re.compile(r"[^\W_]+")
_LONGEST_NAME = 8
"""A variable's name is looked for in up to this many words in a row of a column's label."""


def usual_labels(network: Network) -> list[str]:
    """The usual names of columns of predictions, by which a file's header is found."""
    forms = ("{}={}", "{}_{}", "{}.{}", "P({}={})")
    headings = [(name, v.states) for v in network for name in (v.name, legend_of(v).title) if name]
    return [form.format(name, state) for name, states in headings for state in states for form in forms]


def names_an_event(network: Network, label: str) -> bool:
    """Whether the label heads a column of predictions. A faulty one is left to `events`."""
    try:
        return _event(network, label.strip()) is not None
    except InputError:
        return False


def events(sheet: Sheet, network: Network) -> dict[int, Event]:
    """The event of each column that names one, by position."""
    found = {}
    for position, label in enumerate(sheet.frame.columns):
        try:
            event = _event(network, str(label).strip())
        except InputError as error:
            raise sheet.error(str(error), f"column {label!r}") from None
        if event:
            found[position] = event
    return found


def refuse_unread(others: Sheet, network: Network, predicted: Collection[str]) -> None:
    """Refuse probabilities in a column that names a variable but no event: they would go unjudged."""
    for position, label in enumerate(map(str, others.frame.columns)):
        if naming.variables_called(network, label):
            continue
        for name, rest in _variables_in(network, label):
            if _holds_probabilities(others, position, whole_numbers=name in predicted):
                states = network[name].states
                fault = unknown("state", rest, states, f" of {name}") if rest else "No state is named."
                raise others.error(
                    f"{fault} If the column holds probabilities of {name}, name it like {name}={states[0]}. "
                    "If not, remove it.",
                    f"column {label!r}",
                )


def _event(network: Network, label: str) -> Event | None:
    if label in naming.headings(network):
        return None
    wrapped = _WRAPPED.fullmatch(label)
    text = wrapped[1] if wrapped else label
    if event := _single_event(network, text, _USUAL_GAP):
        return event
    if "=" in text and naming.variables_called(network, text.partition("=")[0]):
        return parse_given(network, conditions.split_items(text), only_states=True)
    if naming.variables_called(network, label):
        return None
    prefixed = _PREFIXED.fullmatch(label)
    event = _single_event(network, text, _ANY_GAP)
    return _single_event(network, prefixed[1], _ANY_GAP) if prefixed and not event else event


def _single_event(network: Network, text: str, gaps: str) -> Event | None:
    found = [
        {name: state}
        for gap in re.finditer(gaps, text)
        for name in naming.variables_called(network, text[: gap.start()])
        for state in naming.states_called(network[name], text[gap.end() :])
    ]
    if len(found) > 1:
        meanings = listing(f"{name}={state}" for event in found for name, state in event.items())
        raise InputError(f"The name could mean any of {meanings}. Spell it so.")
    return found[0] if found else None


def _variables_in(network: Network, label: str) -> list[tuple[str, str]]:
    """Each variable that some words of the label name, with the text after them."""
    words = list(_WORD.finditer(label))
    return [
        (name, label[last.end() + 1 :])
        for i, first in enumerate(words)
        for last in words[i : i + _LONGEST_NAME]
        for name in naming.variables_called(network, label[first.start() : last.end()])
    ]


def _holds_probabilities(sheet: Sheet, position: int, *, whole_numbers: bool) -> bool:
    try:
        figures = read_figures(sheet, position)
    except InputError:
        return False
    has_decimals = bool((figures.decimals > 0).any())
    in_range = not ((figures.values < 0) | (figures.values > 1)).any()
    return in_range and has_decimals and (whole_numbers or bool((figures.values % 1 > 0).any()))
