"""A user's question, with its names matched to the network's."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from typing import Any, TypeVar

from bncheck.errors import ImpossibleEvidence, InputError, listing
from bncheck.model.matching import candidates, is_one_name, match_state, match_variable
from bncheck.model.naming import own_name, own_state
from bncheck.model.network import Network, Variable
from bncheck.tasks.common.questions import Query

T = TypeVar("T")
Targets = Any
"""A variable's name, a list of names, or None."""
ByVariable = Mapping[Any, Any] | None
"""A value for each of some variables. It may be a Series, such as a row of a DataFrame."""
SoftSettings = Mapping[str, list[float]]
"""The distribution that each of some variables is set to."""

ONLY_THE_REFERENCE_SETS_SOFTLY = "Only the reference offers a soft intervention."


def match_names(network: Network, targets: Targets) -> tuple[str, ...]:
    if targets is None:
        return ()
    if is_one_name(network, targets):
        return (_name(network, targets),)
    return tuple(dict.fromkeys(_name(network, name) for name in targets))


def match_states(network: Network, states: ByVariable) -> dict[str, str]:
    return _by_variable(network, states, _state)


def split_do(network: Network, do: ByVariable) -> tuple[dict[str, str], SoftSettings]:
    """The hard interventions, which go in a question, and the soft ones, which go to `Network.do`."""
    hard, soft = {}, {}
    for name, setting in _by_variable(network, do, _setting).items():
        if isinstance(setting, str):
            hard[name] = setting
        else:
            soft[name] = setting
    return hard, soft


def as_asked(question: Query, soft: SoftSettings) -> Query:
    """The question with its soft interventions written in. It serves to describe the question, not to ask it."""
    texts = {name: ",".join(f"{p:g}" for p in probabilities) for name, probabilities in soft.items()}
    return replace(question, do={**question.do, **texts})


def pose(
    network: Network,
    task: str,
    targets: Targets,
    given: ByVariable = None,
    do: ByVariable = None,
    likelihood: ByVariable = None,
) -> Query:
    """The question for `task`. A marginal under `do` or a likelihood becomes the task that offers those.

    With None for the targets of a posterior, they are all the variables that are neither observed nor set.
    """
    observed = match_states(network, given)
    forced = {} if do is None else match_states(network, do)
    weights = {} if likelihood is None else _by_variable(network, likelihood, _weights)
    if forced or weights:
        _refuse_overlap(observed, forced, weights)
    names = match_names(network, targets)
    if task in ("marginal", "joint") and not names:
        if targets is not None:
            raise InputError("Name at least one target.")
        names = tuple([name for name in network.names if name not in observed and name not in forced])
        if not names:
            raise InputError("Every variable is given, so name a target.")
    if task == "marginal" and (forced or weights):
        task = "intervention" if forced else "likelihood"
    return Query(task, names, observed, forced, weights)


def _refuse_overlap(observed: Collection[str], forced: Collection[str], weighted: Collection[str]) -> None:
    if both := [name for name in forced if name in observed or name in weighted]:
        raise InputError(f"{listing(both)} cannot be both set with do and observed.")
    if both := [name for name in weighted if name in observed]:
        raise InputError(f"{listing(both)} cannot have both a likelihood and a given state.")


def why_only_the_reference(question: Query) -> str:
    """Why no library is asked this question, or nothing if one may be."""
    if not set(question.targets).isdisjoint(question.do):
        return "A library is not asked for a variable that do sets."
    needed = {"intervention": question.do, "likelihood": question.likelihood, question.task: True}
    tasks = [task for task, used in needed.items() if used]
    return f"Only the reference combines {' and '.join(tasks)} in one question." if len(tasks) > 1 else ""


def impossible(question: Query) -> ImpossibleEvidence:
    return ImpossibleEvidence(
        f"The evidence {question.evidence} is impossible (probability zero), so there is no answer."
    )


def _by_variable(network: Network, values: ByVariable, convert: Callable[[Variable, Any], T]) -> dict[str, T]:
    found: dict[str, T] = {}
    for typed, value in () if values is None else values.items():
        name = _name(network, typed)
        converted = convert(network[name], value)
        if found.setdefault(name, converted) != converted:
            raise InputError(f"{name} is given twice, as {found[name]!r} and as {converted!r}.")
    return found


def _name(network: Network, typed: object) -> str:
    if not isinstance(typed, str):
        return match_variable(network, typed)
    if typed in network.index:
        return typed
    return match_variable(network, own_name(network, typed))


def _state(variable: Variable, value: Any) -> str:
    if value is None:  # As text it would match a state called None, where a table has it unobserved.
        raise InputError(f"{variable.name} is given no state. Leave it out, or name a state as text.")
    if isinstance(value, str) and value in variable.states:
        return value
    return match_state(variable, own_state(variable, str(value)))


def _setting(variable: Variable, value: Any) -> str | list[float]:
    """A state, or a probability for each. A state that is named like the list wins."""
    if isinstance(value, str) or not isinstance(value, Collection) or candidates(value, variable.states):
        return _state(variable, value)
    return _weights(variable, value, role="soft intervention on")


def _weights(variable: Variable, weights: Any, role: str = "likelihood of") -> list[float]:
    """A mapping or a Series is read by state, and a list in the states' order."""
    if hasattr(weights, "items"):
        by_state = {match_state(variable, state): weight for state, weight in weights.items()}
        if len(by_state) == len(weights) == len(variable.states):
            return [by_state[state] for state in variable.states]
    elif hasattr(weights, "__iter__") and not isinstance(weights, str):
        return list(weights)
    raise InputError(f"The {role} {variable.name} needs one weight for each of {listing(variable.states)}.")
