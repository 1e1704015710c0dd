"""When a number is right. docs/verdicts.md gives the reason for each bound."""

import math
from typing import Any, NamedTuple

import numpy as np

from bncheck.model.keeping import per_network
from bncheck.model.network import Floats, Network
from bncheck.reference.planning import ancestral
from bncheck.tasks.common.judgement import Assertion, Judgement, Malformed, Symptom
from bncheck.tasks.common.questions import Query
from bncheck.tasks.common.task import Truth


class Rule(NamedTuple):
    """The least error allowed to an exact answer of some precision."""

    relative: float
    absolute: float


RULES = {"float64": Rule(1e-12, 1e-300), "float32": Rule(1e-5, 1e-30)}
ROUNDOFF = {"float64": 2.0**-53, "float32": 2.0**-24}
"""The largest relative error of one operation."""
STEPS_PER_TABLE = 3
"""Beside the sum over its variable's states, a table is converted, multiplied in, and perhaps rescaled."""
POLYTREE = 1e-5
"""Absolute error allowed to belief propagation where there is no loop."""
SIGN_OFF = 0.01
"""Absolute error allowed to an approximate answer to the user's own case, unless they set a tolerance."""
ALPHA = 1e-4
"""The chance that a correct sampler fails one question's tests. It must fail twice to be called wrong."""
ROUNDING_SIZE = 1e-6
"""A wrong number that is closer than this has the symptom `rounding`."""
FLOAT64_DIGITS = 17
"""So many significant digits tell any two float64 numbers apart."""


def to_json() -> dict[str, Any]:
    exact = {precision: rule._asdict() for precision, rule in RULES.items()}
    return {**exact, "polytree": POLYTREE, "alpha": ALPHA}


def allowed(expected: Floats, precision: str) -> Floats:
    rule = RULES[precision]
    return rule.relative * expected + rule.absolute


def rounding(network: Network, question: Query, logs: Floats | float, precision: str) -> Floats:
    """The relative error that a correct engine can have in probabilities with these logarithms.

    It is a first-order bound on sums and products of numbers that are not negative, in plain numbers or in
    logarithms. docs/verdicts.md derives it.
    """
    named = question.variables if question.targets else network.names
    involved = len(ancestral(network, map(network.position, named)))
    plain_steps = sum(network.sizes) + STEPS_PER_TABLE * len(network)
    # In logarithms there is an addition for each table and a log-sum for each unobserved variable.
    log_steps = 2 * involved - len(question.given)
    magnitude = np.abs(logs) + math.log(_largest_table(network))
    both = plain_steps + log_steps * magnitude
    return np.asarray(2 * ROUNDOFF[precision] * both)  # Twice, since a posterior is a ratio.


@per_network
def _largest_table(network: Network) -> int:
    return max(variable.table.size for variable in network)


def inference_error(network: Network, question: Query, truth: Truth[Floats], precision: str) -> Floats:
    """The relative error that a correct engine may have in each entry of a posterior."""
    posterior = truth.value.ravel()
    logs = abs(truth.log_evidence) - np.log(np.where(posterior > 0, posterior, 1))
    return np.maximum(RULES[precision].relative, rounding(network, question, logs, precision))


def numbers(answer: Any, shape: tuple[int, ...]) -> Floats:
    """An answer as an array of the given shape."""
    try:
        array = np.asarray(answer, dtype=np.float64)
    except (TypeError, ValueError):
        raise Malformed("it is not an array of numbers") from None
    if array.shape != shape or answer is None:
        raise Malformed(f"it has the shape {array.shape}, not {shape}")
    return array


def worst_miss(got: Floats, expected: Floats, bound: Floats | float) -> tuple[float, int | None]:
    """The largest error, and the flat index of the worst entry beyond its bound, if there is one."""
    errors = np.abs(got - expected).ravel()
    within = errors <= np.ravel(bound)
    if within.all():
        return float(errors.max(initial=0)), None
    return float(errors.max()), int(np.argmax(np.where(within, -1, errors)))  # NaN counts as the largest.


def count_misses(got: Floats, expected: Floats, bound: Floats) -> int:
    """How many entries are NaN or beyond their bound."""
    return got.size - int(np.count_nonzero(np.abs(got - expected) <= bound))


def apart(a: float, b: float) -> tuple[str, str]:
    """Two numbers with enough digits to show that they differ."""
    digits = 4
    while digits < FLOAT64_DIGITS and f"{a:.{digits - 1}g}" == f"{b:.{digits - 1}g}":
        digits += 1
    return f"{a:.{digits}g}", f"{b:.{digits}g}"


def mismatch(asked: str, *, expected: float, got: float, bound: float, probe: str) -> Judgement:
    """The judgement for one number that is wrong."""
    expected, got = float(expected), float(got)
    right, given = apart(expected, got)
    if math.isfinite(got):
        error = abs(got - expected)
        symptom = Symptom.ROUNDING if error < ROUNDING_SIZE else Symptom.MISMATCH
    else:
        error, symptom = None, Symptom.NAN
    return Judgement(
        "wrong",
        f"{asked} is {right}, but it gave {given}.",
        error=error,
        symptom=symptom,
        asked=asked,
        expected=expected,
        got=got,
        assertion=Assertion.near(probe, expected, bound),
    )
