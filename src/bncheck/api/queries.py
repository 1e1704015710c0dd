"""Posteriors and the like: pandas out, from the reference or from any backend."""

import warnings
from typing import Any

import pandas as pd

from bncheck import tabular
from bncheck.api import labels
from bncheck.api.arguments import checked
from bncheck.api.models import Model, as_network
from bncheck.api.posing import (
    ONLY_THE_REFERENCE_SETS_SOFTLY,
    ByVariable,
    Targets,
    match_names,
    pose,
    split_do,
)
from bncheck.api.solvers import REFERENCE_SOLVER, solver_for
from bncheck.backends.registry import REFERENCE
from bncheck.errors import InputError, listing
from bncheck.harness.settings import Options
from bncheck.model.matching import is_one_name
from bncheck.tabular.sheets import Source


@checked
def query(
    model: Model,
    target: Targets = None,
    given: ByVariable = None,
    *,
    do: ByVariable = None,
    likelihood: ByVariable = None,
    exact: bool = False,
    backend: str = REFERENCE,
    options: Options | None = None,
) -> "pd.Series[Any]":
    """The posterior of a variable, indexed by state, or the joint posterior of a list of them.

    With no target, every unobserved variable's posterior, indexed by variable and state. `do` sets
    variables by intervention, to a state or to a probability for each. `likelihood` gives a weight to each
    state of a variable. Both take their numbers by state or in the states' order.
    With `exact`, the reference answers in fractions.
    """
    network, solver = as_network(model), solver_for(backend, options)
    task = "marginal" if target is None or is_one_name(network, target) else "joint"
    if do is not None:
        do, soft = split_do(network, do)
        if soft and solver is not REFERENCE_SOLVER:
            raise InputError(ONLY_THE_REFERENCE_SETS_SOFTLY)
        network = network.do(soft)
    question = pose(network, task, target, given, do, likelihood)
    values = solver.fractions(network, question)[0] if exact else solver.posterior(network, question)
    index: pd.Index[Any]
    if target is None:
        index = labels.each_state_but(network, question.fixed)
    else:
        index = labels.joint_states(network, question.targets)
    return pd.Series(values.ravel(), index, name="probability", copy=False)


@checked
def most_probable(
    model: Model,
    targets: Targets = None,
    given: ByVariable = None,
    *,
    backend: str = REFERENCE,
    options: Options | None = None,
) -> dict[str, str]:
    """The most probable states of the targets (MAP), or with none of everything unobserved (MPE)."""
    network = as_network(model)
    names = match_names(network, targets)
    question = pose(network, "map" if names else "mpe", names, given)
    return solver_for(backend, options).most_probable(network, question)


@checked
def evidence_probability(
    model: Model,
    given: ByVariable = None,
    *,
    log: bool = False,
    backend: str = REFERENCE,
    options: Options | None = None,
) -> float:
    """The probability of the evidence, or with `log` its natural logarithm.

    Zero means impossible: a probability that is too small for a float raises, and needs `log`.
    """
    network = as_network(model)
    question = pose(network, "evidence", (), given)
    return solver_for(backend, options).evidence_probability(network, question, log)


@checked
def posteriors(
    model: Model,
    cases: Source,
    targets: Targets = None,
    *,
    backend: str = REFERENCE,
    options: Options | None = None,
) -> pd.DataFrame:
    """A row for each case and a column for each (variable, state). A missing cell is unobserved.

    A case whose evidence is impossible gets NaN and a warning. So that nothing passes unseen, each column
    or row that is not used as evidence gets a warning too.
    """
    network, solver = as_network(model), solver_for(backend, options)
    table, names = tabular.read(cases, network), match_names(network, targets) or network.names
    for note in table.notes:
        warnings.warn(note, stacklevel=3)
    values, impossible = solver.posteriors(network, table.codes, names)
    if impossible.any():
        warnings.warn(
            f"The evidence is impossible in these rows: {listing(table.rows[impossible])}.", stacklevel=3
        )
    return pd.DataFrame(values, table.rows, labels.each_state(network, names), copy=False)
