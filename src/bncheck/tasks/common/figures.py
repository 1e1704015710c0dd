"""The judge of printed probabilities: one is right when it is the true value rounded to the digits shown."""

import math
from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from bncheck.backends.manifest import Precision
from bncheck.model.network import Floats
from bncheck.tabular.numerals import Figures, Integers
from bncheck.tasks.common.judgement import Judgement, Symptom, Verdict
from bncheck.tasks.common.rules import FLOAT64_DIGITS

USUAL_DIGITS = 6
"""What C's `%g` prints, less any trailing zeros."""
FULL_DIGITS = 15
"""A figure with this many digits was not rounded at all."""
FLOAT32_DIGITS = 8
"""An unrounded float32 mostly prints with this many digits, or one fewer."""
FLOAT64_DECIMALS = 323
"""No float64 but zero is smaller than half a unit in this decimal place."""
FIXED_DIGITS = 4
"""Figures that all have the same length, and are at least this long, were printed in a fixed format."""
TELLING_DECIMALS = 2
"""With fewer decimals, a figure of 0 or 1 fits a risk of one in twenty as well as one in a million."""


class Grade(IntEnum):
    """What became of one figure, from worst to best."""

    NAN = 0
    WRONG = 1
    IMPOSSIBLE = 2
    OUT_OF_REACH = 3
    COARSE = 4
    SHORT = 5
    """It is right to its own digits, but the figures around it show that it should have more."""
    RIGHT = 6
    NOT_ASKED = 7


Grades = NDArray[np.int8]
OUTCOMES: dict[Grade, tuple[Verdict, str]] = {
    Grade.NAN: ("wrong", Symptom.NAN),
    Grade.WRONG: ("wrong", Symptom.MISMATCH),
    Grade.IMPOSSIBLE: ("undefined", Symptom.ANSWERED),
    Grade.OUT_OF_REACH: ("inconclusive", ""),
    Grade.COARSE: ("inconclusive", ""),
    Grade.SHORT: ("inconclusive", ""),
    Grade.RIGHT: ("pass", ""),
}
"""The verdict and symptom of each grade."""


@dataclass(frozen=True, eq=False)
class Places:
    """The decimal places to which each figure is held."""

    required: Integers
    """A figure that is not right to these is wrong."""
    expected: Integers
    """A figure that is not right to these is inconclusive."""


def grade(figures: Figures, places: Places, true: Floats, noise: Floats, tolerance: float | None) -> Grades:
    """`noise` is the error that a correct engine may have before it rounds. `true` is NaN where unknown."""
    miss = np.abs(figures.values - true) - noise

    def within(decimals: Integers | int) -> NDArray[np.bool_]:
        return np.asarray(miss <= np.where(figures.in_digits, _half_unit(decimals), 0))

    grades = np.full(true.shape, Grade.RIGHT, np.int8)
    if tolerance is None:
        says_nothing = np.isin(figures.values, (0, 1)) & (places.expected < TELLING_DECIMALS)
        grades[~within(places.expected)] = Grade.SHORT
        grades[says_nothing & ~within(_decimals_of_zero(figures))] = Grade.COARSE
        grades[~within(places.required)] = Grade.WRONG
    else:
        grades[miss > tolerance] = Grade.WRONG
    grades[np.isnan(figures.values)] = Grade.NAN
    grades[np.isnan(true)] = Grade.OUT_OF_REACH
    return grades


def _decimals_of_zero(figures: Figures) -> int:
    """To how many decimals a `0.0` or `1.0` must be right to count. Python prints 0.000 so, beside 0.123."""
    longest = int(figures.decimals.max(initial=0))
    return longest if TELLING_DECIMALS <= longest < USUAL_DIGITS else USUAL_DIGITS


def explain(
    found: Grade, asked: str, *, printed: str, value: float, true: float, decimals: int, why_skipped: str
) -> Judgement:
    """The judgement for one figure, whose own text shows `decimals`."""
    verdict, symptom = OUTCOMES[found]
    claim = f"{asked} is printed as {printed}" if printed else f"{asked} is left empty"
    if found == Grade.OUT_OF_REACH:
        return Judgement(verdict, f"{asked} was not checked. {why_skipped}")
    if found == Grade.IMPOSSIBLE:
        reason = f"{claim}, but the evidence is impossible, so it has no value."
        return Judgement(verdict, reason, symptom=symptom)
    digits = decimals + int(_magnitude(np.array(true))) + 3  # Two more than the figure has.
    shown = f"{true:.{min(max(USUAL_DIGITS, digits), FLOAT64_DIGITS)}g}"
    error = abs(value - true)
    reasons = {
        Grade.NAN: f"{claim}, but it is {shown}.",
        Grade.WRONG: f"{claim}, but it is {shown}.",
        Grade.COARSE: f"{claim}, which is too coarse to tell anything: it is {shown}.",
        Grade.SHORT: f"{claim}, which is {shown} rounded, but the other figures have more digits.",
        Grade.RIGHT: "",
    }
    return Judgement(
        verdict,
        reasons[found],
        error=error if math.isfinite(error) else None,
        symptom=symptom,
        asked=asked,
        expected=true,
        got=value,
    )


def could_be_float32(figures: Figures) -> bool:
    """Whether every figure could be a float32, printed to its own digits. Any short figure could."""
    judged = figures.in_digits & (np.abs(figures.values) <= 1)
    values = figures.values[judged]
    # Reading the text rounds once more, to a float64.
    reach = _half_unit(figures.decimals[judged]) + np.spacing(values)
    return bool((np.abs(values - values.astype(np.float32)) <= reach).all())


def precision_of(figures: Figures) -> Precision:
    """float32 if the figures look like float32 numbers that were printed in full."""
    in_full = figures.digits.max(initial=0) >= FLOAT32_DIGITS
    return "float32" if in_full and could_be_float32(figures) else "float64"


def as_shown(figures: Figures) -> Places:
    """Each figure has its own digits. A bare 0 or 1 would fit half of all values, so it gets the others'."""
    shown = figures.decimals
    longest = int(shown.max(initial=0))
    bare = min(longest, USUAL_DIGITS) if longest else USUAL_DIGITS
    required = np.where(shown > 0, shown, bare)
    mostly_unrounded = 2 * (figures.digits >= FULL_DIGITS).sum() > figures.in_digits.sum()
    return Places(required, np.maximum(required, USUAL_DIGITS) if mostly_unrounded else required)


def as_a_column(figures: Figures, table: Figures) -> Places:
    """The figures were rounded alike, to some decimals or some digits, and may have lost trailing zeros.

    Figures that are all 0 or 1 do not show how, so they take after the rest of their table.
    """
    telling = figures.in_digits & ~np.isin(figures.values, (0, 1))
    pattern = figures if telling.any() else table
    decimals, digits = int(pattern.decimals.max(initial=0)), int(pattern.digits.max(initial=0))
    alike = np.maximum(np.minimum(decimals, _to_digits(figures.values, digits)), figures.decimals)
    if digits >= USUAL_DIGITS:
        return Places(alike, alike)
    # Short figures may have been typed by hand, each with digits of its own.
    return Places(np.where(figures.decimals > 0, figures.decimals, np.minimum(alike, USUAL_DIGITS)), alike)


def in_one_format(figures: Figures) -> Places:
    """A solver printed the whole file in one format, which may have dropped trailing zeros.

    That is a fixed number of decimals or digits where the file shows it, else six or more digits.
    """
    decimals, digits = int(figures.decimals.max(initial=0)), int(figures.digits.max(initial=0))
    aligned = decimals <= digits + 1 and (figures.decimals[figures.digits == digits] == decimals).all()
    if aligned and (figures.padded or decimals >= FIXED_DIGITS):
        places = np.where(figures.decimals > 0, decimals, max(decimals, USUAL_DIGITS))
        return Places(places, places)
    if digits < FIXED_DIGITS or (figures.digits[figures.in_digits & (figures.values != 0)] != digits).any():
        digits = max(digits, USUAL_DIGITS)
    places = _to_digits(figures.values, digits)
    return Places(places, places)


def _to_digits(values: Floats, digits: int) -> Integers:
    """The decimals that give each value so many significant digits. Only zero itself prints as 0."""
    return np.where(values != 0, digits - 1 - np.minimum(_magnitude(values), -1), FLOAT64_DECIMALS)


def _magnitude(values: Floats) -> Integers:
    """The power of ten of each value's first digit."""
    usable = np.where(np.isfinite(values) & (values != 0), np.abs(values), 1)
    return np.asarray(np.floor(np.log10(usable)), np.int32)


def _half_unit(decimals: Integers | int) -> Floats:
    return np.asarray(0.5 * 10.0 ** -np.clip(decimals, 0, FLOAT64_DECIMALS))
