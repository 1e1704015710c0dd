"""The figure that a spreadsheet shows for a number, by the format codes of ECMA-376, part 1, 18.8.31."""

import operator
import re
from collections.abc import Callable
from dataclasses import dataclass
from decimal import ROUND_HALF_UP, Decimal
from fractions import Fraction
from functools import lru_cache

GENERAL = "General"
MAX_DIGITS = 15
"""A spreadsheet shows no more significant digits than these."""

_Condition = tuple[str, float]
# By the number of sections. The last takes every number that is left.
_DEFAULT_CONDITIONS: dict[int, list[_Condition | None]] = {
    1: [None],
    2: [(">=", 0), None],
    3: [(">", 0), ("<", 0), None],
}
_COMPARISONS: dict[str, Callable[[float, float], bool]] = {
    "<": operator.lt,
    "<=": operator.le,
    "=": operator.eq,
    "<>": operator.ne,
    ">=": operator.ge,
    ">": operator.gt,
}
_TOKEN = re.compile(
    r"""
    (?P<separator> ; )
    | \[ (?P<comparison> <= | <> | >= | [<=>] ) \s* (?P<bound> [+-]? \d*\.?\d+ (?:E[+-]?\d+)? ) ]
    | (?P<fraction> (?: [#0] \\?[ ] )? [#?]+ / (?P<denominator> [#?]+ ) )
    | (?P<general> General | @ )
    | (?P<digits>
        (?= \.?[0#?] )
        (?P<whole> [0#?]* (?: ,[0#?]+ )* )
        (?: \. (?P<decimals> [0#?]* ) )?
        (?: (?P<exponent> E[+-][0#]+ ) | (?P<thousands> ,* ) )
    )
    | (?P<percent> % )
    | " (?P<quoted> [^"]* ) " | \\ (?P<escaped> . ) | \[ \$ (?P<currency> [^]-]* ) [^]]* ]
    | [_*] . | \[ [a-z]+ [ ]? \d* ]  # Padding and colours show no character.
    | (?P<other> . )
    """,
    re.VERBOSE | re.IGNORECASE | re.DOTALL,
)
_NUMBERS = ("digits", "general", "fraction")
_LITERALS = ("percent", "quoted", "escaped", "currency", "other")
# Text that leaves a figure's meaning alone. Any other may change it, as "<" and "per 1000" do.
_DECORATION = re.compile(r"\bp\s*=|[\s()*+~\N{ALMOST EQUAL TO}]", re.IGNORECASE)
_DASHES = "-\N{MINUS SIGN}\N{EN DASH}\N{EM DASH}"  # They mark a negative number, or stand for zero.
_CACHED_FORMATS = 256


@dataclass(frozen=True)
class _Section:
    """The part of a format between semicolons."""

    condition: _Condition | None
    numbers: list[re.Match[str]]
    """The runs of placeholders."""
    text: str
    """What stands around them, without decoration."""
    is_percentage: bool
    """Whether the number is multiplied by 100, which a quoted or escaped % does not do."""


def stored(value: float) -> str:
    """Every digit. A workbook has only floats, and shows 2.0 as 2."""
    return str(value).removesuffix(".0")


def rounded(value: float) -> str:
    """The digits that a spreadsheet works with, to which `=0.7+0.1` is 0.8."""
    return f"{value:.{MAX_DIGITS}g}"


def figure(value: float, code: str) -> str | None:
    """The figure that the format shows, such as `23.05%`. None if that cannot be told, or is no figure.

    A negative number keeps its sign, however the format marks it.
    """
    section = _section_for(value, _sections(code))
    if section is None or len(section.numbers) > 1:
        return None
    unit = section.text.strip(_DASHES) if value <= 0 else section.text
    if not section.numbers:
        return "0" if value == 0 and unit in ("", "0") else None
    if unit not in ("", "%"):
        return None
    number = _number(value, section.numbers[0], section.is_percentage)
    return None if number is None else number + unit


@lru_cache(maxsize=_CACHED_FORMATS)
def _sections(code: str) -> list[_Section]:
    """The sections for numbers. A fourth is for text, as is any after the first that has `@`."""
    groups: list[list[re.Match[str]]] = [[]]
    for token in _TOKEN.finditer(code):
        if token["separator"]:
            groups.append([])
        else:
            groups[-1].append(token)
    first, *others = groups[:3]
    others = [tokens for tokens in others if all(token["general"] != "@" for token in tokens)]
    return [_section(tokens) for tokens in (first, *others)]


def _section(tokens: list[re.Match[str]]) -> _Section:
    conditions = [(token["comparison"], float(token["bound"])) for token in tokens if token["comparison"]]
    text = "".join(token[token.lastgroup] for token in tokens if token.lastgroup in _LITERALS)
    return _Section(
        condition=conditions[0] if conditions else None,
        numbers=[token for token in tokens if token.lastgroup in _NUMBERS],
        text=_DECORATION.sub("", text),
        is_percentage=any(token["percent"] for token in tokens),
    )


def _section_for(value: float, sections: list[_Section]) -> _Section | None:
    """The first whose condition holds. Without conditions they are for positives, negatives and zero."""
    if sections[0].condition is None and any(section.condition for section in sections):
        return None  # Spreadsheets disagree on this.
    for section, default in zip(sections, _DEFAULT_CONDITIONS[len(sections)], strict=True):
        condition = section.condition or default
        if condition is None:
            return section
        comparison, bound = condition
        if _COMPARISONS[comparison](value, bound):
            return section
    return None


def _number(value: float, placeholders: re.Match[str], is_percentage: bool) -> str | None:
    number = Decimal(rounded(value))
    if placeholders["digits"] and not placeholders["exponent"]:
        shift = (2 if is_percentage else 0) - 3 * len(placeholders["thousands"])
        return _fixed(number.scaleb(shift), placeholders["decimals"] or "")
    if is_percentage:
        return None  # Spreadsheets disagree on a percentage in any other notation.
    if placeholders["exponent"]:
        return _scientific(number, placeholders["whole"], placeholders["decimals"] or "")
    if placeholders["fraction"]:
        return _fraction(value, placeholders["denominator"])
    return stored(value)


def _fixed(number: Decimal, decimals: str) -> str:
    """Zeros that `#` and `?` hide still count where the number was rounded to them, as in 0.23004."""
    required = len(decimals.rstrip("#?"))
    own = len(f"{number.normalize():f}".partition(".")[2])
    places = min(max(required, own), len(decimals))
    if number:
        places = min(places, MAX_DIGITS - 1 - number.adjusted())  # Further zeros are only padding.
    return f"{number.quantize(Decimal(1).scaleb(-places), ROUND_HALF_UP):f}"


def _scientific(number: Decimal, whole: str, decimals: str) -> str | None:
    """The exponent is a multiple of the places before the point, as in the engineer's `##0.0E+0`."""
    if len(whole) != 1 and not re.fullmatch("#+0?", whole):
        return None  # Spreadsheets disagree on the exponent.
    exponent = number.adjusted() - number.adjusted() % len(whole)
    mantissa = _fixed(number.scaleb(-exponent), decimals)
    if Decimal(mantissa).adjusted() == len(whole):  # Rounding has carried, as from 9.99 to 10.0.
        return _scientific(Decimal(mantissa).scaleb(exponent), whole, decimals)
    return f"{mantissa}e{exponent:+d}"


def _fraction(value: float, denominator: str) -> str | None:
    """A fraction is judged as exact, so one that only comes near the number will not do."""
    nearest = Fraction(value).limit_denominator(10 ** len(denominator) - 1)
    return str(nearest) if rounded(float(nearest)) == rounded(value) else None
