"""The forms of XMLBIF 0.3, from its DTD and the files of JavaBayes, Weka and aGrUM."""

import re

from bncheck.model.network import Network
from bncheck.tasks.common.forms.form import (
    CAPITAL_EXPONENTS,
    INTEGER_STATES,
    NAMES_ALIKE,
    WHOLE_NUMBERS,
    WINDOWS_LINES,
    Form,
    replacing,
    reversing,
    with_integer_states,
)

_DEFINITION = r"<DEFINITION>\n(?:  .*\n)+</DEFINITION>\n"
_VARIABLE = r"<VARIABLE .*\n(?:  .*\n)+</VARIABLE>\n"
_DOCTYPE = "<!DOCTYPE BIF [\n  <!ELEMENT BIF ( NETWORK )*>\n  <!ATTLIST BIF VERSION CDATA #REQUIRED>\n]>\n"
_POSITION = "  <PROPERTY>position = (138, 187)</PROPERTY>\n"


def _with_fast_syntax(text: str, network: Network) -> str:
    """aGrUM repeats each variable's states in a property."""

    def variable(found: re.Match[str]) -> str:
        name, states = found["name"], "|".join(network[found["name"]].states)
        properties = ["description = ", f"fast = {name}{{{states}}}"]
        return found[0] + "".join(f"  <PROPERTY>{each}</PROPERTY>\n" for each in properties)

    return re.sub(r"  <NAME>(?P<name>\w+)</NAME>\n", variable, text)


XMLBIF = (
    Form("tables in another order", reversing(_DEFINITION), routine=True),
    Form("tables before variables", replacing(f"((?:{_VARIABLE})+)((?:{_DEFINITION})+)", r"\2\1")),
    Form("parents before the child", replacing(r"(  <FOR>.*\n)((?:  <GIVEN>.*\n)+)", r"\2\1")),
    Form("comments", replacing("^(<VARIABLE |<DEFINITION>)", r"<!-- The next block -->\n\1"), routine=True),
    Form("comments in tables", replacing(r"^    (?=\d)", "    <!-- 1 row --> ")),
    Form("properties", replacing("^</VARIABLE>", f"{_POSITION}</VARIABLE>"), routine=True),
    Form(
        "aGrUM's properties",
        _with_fast_syntax,
        routine=True,
        plainer=INTEGER_STATES.name,
        model=with_integer_states,
    ),
    Form("a document type", replacing("^<BIF ", f"{_DOCTYPE}<BIF "), routine=True),
    Form("no variable type", replacing(' TYPE="nature"', "")),
    CAPITAL_EXPONENTS,
    NAMES_ALIKE,
    INTEGER_STATES,
    WHOLE_NUMBERS,
    WINDOWS_LINES,
)
