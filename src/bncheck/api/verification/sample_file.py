"""Judging a table of samples, with the tests that `check` puts to a library's sampler."""

from dataclasses import replace
from typing import Any

import numpy as np

from bncheck import reference, tabular
from bncheck.api.posing import ByVariable, impossible, pose, split_do
from bncheck.api.verification.verified import Verified, source_name
from bncheck.backends.driver import Outcome
from bncheck.backends.manifest import Engine
from bncheck.errors import InputError, listing
from bncheck.harness.judging import judge
from bncheck.harness.trials import solve
from bncheck.model.network import Codes, Floats, Network
from bncheck.results.result import Result
from bncheck.tabular import conditions
from bncheck.tabular.sheets import Sheet, Source
from bncheck.tabular.weights import WEIGHT_COLUMN, is_label
from bncheck.tasks.common import rules
from bncheck.tasks.common.data import columns
from bncheck.tasks.common.judgement import Judgement
from bncheck.tasks.common.questions import Query, SampleQuestion

MOST_COUNTED_CELLS = 200_000_000
"""Rows that stand for many are repeated in memory, up to this many cells in all."""
INDEPENDENT = Engine("file", "", ())
WEIGHTING = Engine("file", "", (), exact="limit", precision="float32", method="weighting")
"""A file does not say in which precision its weights were computed, so they get the looser rule."""
NOTHING_VARIES = "Every row is the same, so no random variable was judged."
ABOUT_THE_TESTS = (
    f"Independent draws from the model fail these tests at most about once in {1 / rules.ALPHA:,.0f} files. "
    "The order of the rows is not judged, and the correlated rows of a Markov chain can fail more often."
)


def verify(network: Network, samples: Source, given: ByVariable, do: ByVariable) -> Verified:
    hard, soft = split_do(network, do)
    drawn_under = pose(network, "evidence", (), given, hard)
    table = tabular.read(samples, network)
    sheet = Sheet(table.extra, source_name(samples, ""))
    if not len(table.codes):
        raise sheet.error("The table of samples has no rows.")
    _refuse_conditions(sheet, network)
    model, rows = _complete_rows(sheet, network.do({**hard, **soft}), table, drawn_under)
    rows, weights = _in_random_order(*_unweighted(sheet, rows, table.weights, drawn_under))

    task = "conditional-sample" if drawn_under.given else "sample"
    (trial,) = solve(model, [SampleQuestion(task, drawn_under.given, rows=len(rows))])
    if trial.truth.impossible:
        raise impossible(drawn_under)
    answer: Any = columns(model, rows)
    if trial.truth.skip_reason:
        judgement = Judgement("inconclusive", trial.truth.skip_reason)
    elif weights is None:
        judgement = judge(trial, INDEPENDENT, Outcome("ok", answer))
    else:
        scaled = _as_likelihoods(model, rows, weights, drawn_under)
        judgement = judge(trial, WEIGHTING, Outcome("ok", (answer, scaled)))
    if judgement.verdict == "pass" and (rows == rows[0]).all():
        judgement = Judgement("inconclusive", NOTHING_VARIES)
    result = Result(
        model=network.name,
        backend=source_name(samples, "samples"),
        task=task,
        verdict=judgement.verdict,
        reason=judgement.reason,
        error=judgement.error,
        questions=1,
        judged_by="statistical tests",
    )
    if result.failed:
        result = replace(result, failures={judgement.kind: 1})
    notes = [*table.notes, ABOUT_THE_TESTS]
    if unjudged := [name for name in network.names if name not in model]:
        notes.append(f"These variables have no column, so they were not judged: {listing(unjudged)}.")
    return Verified([result], notes)


def _refuse_conditions(sheet: Sheet, network: Network) -> None:
    """A column of weights or conditions under another name would change what the rows should follow."""
    for label in map(str, sheet.frame.columns):
        if "weight" in label.lower() and not is_label(label):
            raise sheet.error(f"If {label!r} weights the rows, name it {WEIGHT_COLUMN}. If not, remove it.")
    conditions.refuse_hidden_conditions(sheet, network, sheet.frame, "Use --given or --do for what it says")


def _complete_rows(
    sheet: Sheet, network: Network, table: tabular.Cases, drawn_under: Query
) -> tuple[Network, Codes]:
    """The part of the network that the table covers, and its rows. A fixed variable needs no column."""
    codes = table.codes.copy()
    absent = set(table.absent)
    for name, state in drawn_under.fixed.items():
        if name in absent:
            codes[:, network.position(name)] = network[name].code(state)
            absent.remove(name)
    kept = [variable for variable in network if variable.name not in absent]
    for variable in kept:
        if lacking := [parent for parent in variable.parents if parent in absent]:
            raise sheet.error(
                f"The samples have no column for {listing(lacking)}, on which {variable.name} depends. "
                "A variable can be left out only with all its descendants."
            )
    codes = codes[:, [network.position(variable.name) for variable in kept]]
    if codes.min() < 0:
        row, column = np.unravel_index(codes.argmin(), codes.shape)
        place = f"row {table.rows[int(row)]}", f"column {kept[column].name!r}"
        raise sheet.error("The cell is empty, but a sample has a state for every variable.", *place)
    return Network(kept, network.name), codes


def _unweighted(
    sheet: Sheet, rows: Codes, weights: Floats | None, drawn_under: Query
) -> tuple[Codes, Floats | None]:
    """Whole weights count equal rows, which are repeated. Others are a likelihood weighting's, and stay."""
    if weights is None:
        return rows, None
    if (weights % 1 == 0).all():
        if weights.sum() * rows.shape[1] > MOST_COUNTED_CELLS:
            raise sheet.error(
                f"The counted rows would have more than {MOST_COUNTED_CELLS:,} cells, the limit."
            )
        return np.repeat(rows, weights.astype(np.int64), axis=0), None
    if drawn_under.given:
        return rows, weights
    if (weights == weights[0]).all():
        return rows, None
    raise sheet.error(
        f"{WEIGHT_COLUMN} holds neither counts nor equal weights. If it is from likelihood weighting, "
        "name the evidence with --given."
    )


def _in_random_order(rows: Codes, weights: Floats | None) -> tuple[Codes, Floats | None]:
    """Sorting or grouping is no fault of a sample, but the tests of neighbouring rows would take it for one."""
    if not len(rows):
        raise InputError("Every row of the samples has the weight 0.")
    order = np.random.default_rng(0).permutation(len(rows))
    return rows[order], None if weights is None else weights[order]


def _as_likelihoods(network: Network, rows: Codes, weights: Floats, drawn_under: Query) -> Floats:
    """The weights on the scale of each row's likelihood, since a tool may have normalised them."""
    proposed = reference.log_probability(network.do(drawn_under.given), rows)
    usable = np.isfinite(proposed) & (weights > 0)
    if not usable.any():
        return weights
    likelihoods = np.exp(reference.log_probability(network, rows[usable]) - proposed[usable])
    return weights * np.median(likelihoods / weights[usable])
