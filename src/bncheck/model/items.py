"""Evidence, interventions and likelihoods as people type them, in items such as `Report=true`."""

import re
from collections.abc import Iterable

from bncheck.errors import InputError, listing
from bncheck.model.keeping import per_network
from bncheck.model.matching import candidates, match_state, match_variable
from bncheck.model.naming import own_item
from bncheck.model.network import Network


def parse_given(network: Network, items: Iterable[str], *, only_states: bool = False) -> dict[str, str]:
    """Evidence from items such as `Report=true`. Names and states may themselves hold `=`.

    A display name or a measurement may stand for a state, unless there are to be `only_states`.
    """
    given: dict[str, str] = {}
    for item in items:
        name, state = _assignment(network, own_item(network, item, has_state=not only_states))
        if given.setdefault(name, state) != state:
            raise InputError(f"{name} is given two different states: {given[name]!r} and {state!r}.")
    return given


def parse_do(network: Network, items: Iterable[str]) -> dict[str, str | list[float]]:
    """Interventions from items such as `Cold=yes`, or `Cold=0.5,0.5` for a soft one."""
    settings: dict[str, str | list[float]] = {}
    for item in items:
        soft = _soft_setting(network, own_item(network, item, has_state=False))
        name, setting = soft or _assignment(network, own_item(network, item))
        if settings.setdefault(name, setting) != setting:
            raise InputError(f"{name} is given two different states: {settings[name]!r} and {setting!r}.")
    return settings


def parse_likelihood(network: Network, items: Iterable[str]) -> dict[str, list[float]]:
    """Likelihood evidence from items such as `Report=0.8,0.2`."""
    found: dict[str, list[float]] = {}
    for item in items:
        typed, _, text = own_item(network, item, has_state=False).rpartition("=")
        weights = _numbers(text)
        if not typed or not weights:
            raise InputError(f"For a likelihood, expected X=0.8,0.2, not {item!r}.")
        name = match_variable(network, typed)
        if name in found:
            raise InputError(f"{name} has more than one --likelihood. Multiply them into one.")
        found[name] = weights
    return found


def _numbers(text: str) -> list[float]:
    """The numbers between the commas, or none if anything else is there."""
    try:
        return [float(part) for part in text.split(",")]
    except ValueError:
        return []


def _soft_setting(network: Network, item: str) -> tuple[str, list[float]] | None:
    """The variable and its new distribution, or None if the item names a state."""
    typed, _, text = item.rpartition("=")
    probabilities = _numbers(text)
    if len(probabilities) < 2 or not candidates(typed, network.names):
        return None
    variable = network[match_variable(network, typed)]
    states = candidates(text, variable.states)
    if not states:
        return variable.name, probabilities
    by_decimal_comma = not any("," in state for state in states)
    if by_decimal_comma and variable.is_distribution(probabilities):
        raise InputError(
            f"{item!r} could be the state {states[0]!r} or a probability for each state. "
            f"Write {typed}={states[0]} or {typed}={','.join(map(str, probabilities))}."
        )
    return None


@per_network
def _assignment(network: Network, item: str) -> tuple[str, str]:
    """The variable and state of one item, split at whichever `=` makes both known."""
    splits = [(item[: sign.start()], item[sign.end() :]) for sign in re.finditer("=", item)]
    if not splits:
        example = f"{network.names[0]}={network.variables[0].states[0]}"
        raise InputError(f"Expected VARIABLE=STATE, such as {example}, not {item.strip()!r}.")
    with_variable = [
        (match_variable(network, name), state) for name, state in splits if candidates(name, network.names)
    ]
    with_state = [(name, state) for name, state in with_variable if candidates(state, network[name].states)]
    if len(with_state) > 1:
        raise InputError(f"{item!r} could set any of {listing(repr(name) for name, _ in with_state)}.")
    # If no split fits, the one that comes nearest gives the most useful error below.
    name, state = (with_state or with_variable or splits)[0]
    variable = network[match_variable(network, name)]
    return variable.name, match_state(variable, state)
