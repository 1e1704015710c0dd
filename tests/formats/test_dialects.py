"""Each format's grammar and its errors, on one asymmetric network; then the same files, mutated."""

import itertools
import json
import os
import random
import re

import numpy as np
import pytest

from bncheck import formats
from bncheck.errors import InputError
from bncheck.formats import uai

TABLE = [[[0.1, 0.9], [0.2, 0.8], [0.3, 0.7]], [[0.4, 0.6], [0.5, 0.5], [0.6, 0.4]]]
FLAT = "0.1 0.9 0.2 0.8 0.3 0.7 0.4 0.6 0.5 0.5 0.6 0.4"
FIRST_PARENT_FASTEST = "0.1 0.9 0.4 0.6 0.2 0.8 0.5 0.5 0.3 0.7 0.6 0.4"
ROWS = """(y, r) 0.6, 0.4;
  (x, p) 0.1, 0.9;
  (x, q) 0.2, 0.8;
  (x, r) 0.3, 0.7;
  (y, p) 0.4, 0.6;
  (y, q) 0.5, 0.5;"""
NESTED = "(((0.1, 0.9), (0.2, 0.8), (0.3, 0.7)), ((0.4, 0.6), (0.5, 0.5), (0.6, 0.4)))"
MISNESTED = "(((0.1, 0.9), (0.2, 0.8)), ((0.3, 0.7), (0.4, 0.6)), ((0.5, 0.5), (0.6, 0.4)))"
ENTRIES = [
    [a, b, c, str(TABLE[i][j][k])]
    for (j, b), (k, c), (i, a) in itertools.product(enumerate("pqr"), enumerate("tf"), enumerate("xy"))
]
TEXTS = {
    "json": f"""{{"format": "bncheck-network/1", "variables": [
{{"name": "A", "states": ["x", "y"], "table": [0.25, 0.75]}},
{{"name": "B", "states": ["p", "q", "r"], "parents": [], "table": [0, 0, 1]}},
{{"name": "C", "states": ["t", "f"], "parents": ["A", "B"], "table": {TABLE}}}]}}""",
    "bif": f"""network unknown {{ property source = http://example.org/a ; }} /* a comment
*/ variable A {{ type discrete [ 2 ] {{ x, y }}; property "a ; }}"; }}
variable B {{ property p; type discrete[3] {{"p" "q" "r"}}; }} // a "comment
variable C {{ type discrete [ 2 ] {{ t, f }}; }}
probability ( A ) {{ table 0.25, 0.75; }}
probability ( B ) {{ default 0 0 1; }}
probability ( C | A, B ) {{
  {ROWS}
}}""",
    "xml": f"""<?xml version="1.0" encoding="ISO-8859-1"?><BIF VERSION="0.3" xmlns="urn:bif"><NETWORK>
<VARIABLE TYPE="nature"><NAME> A </NAME><OUTCOME>x</OUTCOME><OUTCOME>y</OUTCOME></VARIABLE>
<VARIABLE><NAME>B</NAME><OUTCOME>p</OUTCOME><OUTCOME>q</OUTCOME><OUTCOME>r</OUTCOME></VARIABLE>
<VARIABLE><NAME>C</NAME><OUTCOME>t</OUTCOME><OUTCOME>f</OUTCOME></VARIABLE>
<DEFINITION><FOR>A</FOR><TABLE>0.25 <!-- 9 --> 0.75</TABLE></DEFINITION>
<DEFINITION><FOR>B</FOR><TABLE>0 0 1</TABLE></DEFINITION>
<DEFINITION><FOR>C</FOR><GIVEN>A</GIVEN><GIVEN>B</GIVEN><TABLE>{FLAT}</TABLE></DEFINITION>
</NETWORK></BIF>""",
    "net": f"""net {{ HR_Desc = "a \\" % ; }}"; }}
node A {{ states = ("x" "y"); }} % a "comment
discrete node B {{ states = (p q r); }}
node C {{ label = "See"; states = ("t" "f"); }}
potential (A | ) {{ data = (1 3); experience = (4); }}
potential (B) {{ data = (0 0 1); }}
potential (C | A B) {{ data = ({FLAT}); }}""",
    "xdsl": f"""<smile version="1.0" id="unknown"><nodes>
<cpt id="A"><state id="x"/><state id="y"/><probabilities>0.25 0.75</probabilities></cpt>
<deterministic id="B"><state id="p"/><state id="q"/><state id="r"/>
<resultingstates>r</resultingstates></deterministic>
<cpt id="C"><state id="t"/><state id="f"/><parents>A B</parents><probabilities>{FLAT}</probabilities></cpt>
</nodes><extensions><genie app="GeNIe"><node id="C"><name>See</name></node></genie></extensions></smile>""",
    "uai": f"""BAYES
3 # variables
2 3 2
3
1 1
3 0 1 2
1 0
3 0 0 1e0
12 {FLAT}
2 0.25 0.75""",
    "dsc": """belief network "unknown" // a "comment
node A { type : discrete [ 2 ] = { "x", "y" }; }
node B { name : "Bee; }"; type: discrete[3] = {"p", "q", "r"}; position : (1, 2); }
node C { type : discrete [ 2 ] = { "t", "f" }; }
probability ( A ) { 0.25, 0.75; }
probability ( B ) { 0, 0, 1; }
probability ( C | A, B ) {
  (1, 2) : 0.6, 0.4;
  (0, 0) : 0.1, 0.9;
  (1, 0) : 0.4, 0.6;
  (0, 1) : 0.2, 0.8;
  (1, 1) : 0.5, 0.5;
  (0, 2) : 0.3, 0.7;
}""",
    "dne": f"""// ~->[DNET-1]->~
bnet Sub0 {{ comment = "a \\" // ; }}"; visual V1 {{ nodefont = font {{shape= "Arial"; size= 9;}}; }};
node A {{ kind = NATURE; discrete = TRUE; states = (x, y); parents = (); probs = (0.25, 0.75); }};
node B {{ discrete = FALSE; levels = (0, 1, 2, INFINITY); chance = DETERMIN; functable = (#2); }};
node C {{ states = (t, f); inputs = (, b); parents = (A, B); title = "See"; /* a
comment */ probs = {NESTED}; visual V1 {{ link 1 {{ path = ((1, 2), (3, 4)); }}; }}; }};
node NOTE1 {{ kind = CONSTANT; discrete = FALSE; parents = (); }}; NodeSet target {{Nodes = (C);}};
}};""",
    "pomegranate": f"""{{"class": "BayesianNetwork", "name": "140737", "structure": [[], [], [0, 1]], "states": [
{{"name": "A", "distribution": {{"name": "DiscreteDistribution", "parameters": [{{"x": 0.25, "y": 0.75}}]}}}},
{{"name": "B", "distribution": {{"name": "DiscreteDistribution", "parameters": [{{"p": 0, "q": 0, "r": 1}}]}}}},
{{"name": "C", "distribution": {{"name": "ConditionalProbabilityTable", "table": {json.dumps(ENTRIES)}}}}}]}}""",
}
CPT = re.search('<cpt id="C">.*</cpt>', TEXTS["xdsl"])[0]
NOISY = """<noisymax id="C"><state id="high"/><state id="low"/><state id="none"/><parents>A B</parents>
<strengths>1 0 1 2 0</strengths>
<parameters>0.6 0.3 0.1  0 0 1  0.5 0.2 0.3  0.1 0.5 0.4  0 0 1  0.01 0.04 0.95</parameters></noisymax>"""
AGRUM_UAI = ("1 1\n3 0 1 2\n1 0\n", "1 1   # B\n3 0 1 2   # C\n1 0   # A\n")
AGRUM_XDSL = [("<smile", "<!-- created by pyAgrum 3 --><smile"), ('app="GeNIe"', 'app="aGrUM 3"')]


def suffix(extension):
    return "json" if extension == "pomegranate" else extension


@pytest.fixture
def load(tmp_path):
    def load(extension, *edits, **options):
        text = TEXTS[extension]
        for old, new in edits:
            assert old in text
            text = text.replace(old, new)
        path = tmp_path / f"m.{suffix(extension)}"
        path.write_text(text, "latin-1" if extension == "xml" else "utf-8")
        return formats.load(path, **options)

    return load


@pytest.mark.parametrize(
    ("extension", "edits"),
    [
        *((extension, []) for extension in TEXTS),
        ("bif", [(ROWS, "table 0.1 0.2 0.3 0.4 0.5 0.6 0.9 0.8 0.7 0.6 0.5 0.4;")]),
        ("bif", [("(x, q) 0.2, 0.8;", "default 0.2, 0.8; property x;")]),
        ("bif", [("C | A, B", '"C" "A" "B"'), ("(x, p) 0.1,", '("x" "p") 1e-1')]),
        ("bif", [("x,", "very low,")]),
        ("bif", [("x,", "(0_5],")]),
        ("xml", [(">x<", ">é<")]),
        ("net", [("net { H", "class m { inputs = (); H"), ('}"; }', '}";'), ("0.4); }", "0.4); } }")]),
        ("net", [("p q r", "[0;1[ [1;2[ >=2")]),
        ("net", [("experience = (4)", "model_data = (if (A == 1, 2, 3))")]),
        ("dsc", [("(0, 1) :", "default :")]),
        ("dsc", [("belief network", "properties { type a = choice of {b}; } network"), ("type :", "type =")]),
        ("dne", [(NESTED, f"({FLAT.replace(' ', ', ')})")]),
        ("dne", [("(#2)", "(2)")]),
        ("dne", [("0, 1, 2, INFINITY", "3, 2, 1, -INFINITY"), ("(#2)", "(0.5)")]),
        ("dne", [("FALSE; levels = (0, 1, 2, INFINITY)", "TRUE; states = (p, q, r)"), ("#2", "r")]),
        ("dne", [("discrete = FALSE; levels = (0, 1, 2, INFINITY)", "numstates = 3")]),
        ("dne", [("chance = DETERMIN; functable = (#2)", "probs = (0, 0)")]),
        ("dne", [("chance = DETERMIN; functable", "probs")]),
        ("dne", [("parents = (A, B)", "parents = (A, NOTE1, B)")]),
        ("dne", [("node C { states = (t, f);", "define node tf { states = (t, f); }; node C (tf) {")]),
        ("pomegranate", [('"x": ', '"true": '), ('"x"', '"True"')]),
        ("uai", [("BAYES", "MARKOV")]),
        ("uai", [("BAYES", "MARKOV"), ("0 1 2", "2 0 1"), (FLAT, ".1 .2 .3 .4 .5 .6 .9 .8 .7 .6 .5 .4")]),
    ],
)
def test_every_spelling_gives_the_same_tables(load, extension, edits):
    network = load(extension, *edits)
    assert [v.table.tolist() for v in network] == [[0.25, 0.75], [0, 0, 1], TABLE]
    assert (network.name, network.families[2]) == ("m", (0, 1, 2))


@pytest.mark.parametrize(
    ("extension", "old", "new", "line", "message"),
    [
        ("json", "network/1", "network/3", 0, "newer than this bncheck"),
        ("json", '"format": "bncheck-network/1",', "", 0, "not a bncheck network"),
        ("json", '"parents": ["A"', '"parent": ["A"', 4, r"variables\[2\].parent: Unknown key"),
        ("json", '["x", "y"]', "[0, 1]", 2, "valid string"),
        ("json", '"name": "B",', '"name": "B", "name": "D",', 0, "'name' appears twice"),
        ("json", "[0, 0, 1]", "[0, 0, true]", 3, "array of numbers"),
        ("json", "[0, 0, 1]", '[0, 0, "1"]', 3, "array of numbers"),
        ("json", "[0, 0, 1]", "[0, [0], 1]", 3, "array of numbers"),
        ("json", "[0, 0, 1]", "[0, 0, NaN]", 3, "NaN"),
        ("json", "[0, 0, 1]", "[0, 0, 1,]", 3, "not valid JSON"),
        ("json", ', "table": [0, 0, 1]', "", 3, "'B' has no table"),
        ("json", '"parents": []', '"parents": ["C"]', 4, "cycle: C -> B -> C"),
        ("bif", "0.2, 0.8", "0.2, 0.7", 10, "C given A=x, B=q sums to 0.9.*--normalize"),
        ("bif", "0.2, 0.8", "-0.2, 1.2", 10, "negative"),
        ("bif", "0.2, 0.8", "0.2, 0_8", 10, "found '0_8'"),
        ("bif", "0.2, 0.8;\n  (x, r) 0.3,", "0.2, 0.8, 0.3;\n  (x, r)", 10, "must have 2 numbers"),
        ("bif", "0.2, 0.8;", "0.2, 0.8", 10, "ends in ';'"),
        ("bif", "(x, q)", "(x, qq)", 10, "Did you mean 'q'"),
        ("bif", "(x, q)", "(x, p)", 10, "A=x, B=p appears twice"),
        ("bif", "(x, q)", "x, q)", 10, "Expected a row of 'C'"),
        ("bif", "(x, q) 0.2, 0.8;", "", 7, "A=x, B=q is missing"),
        ("bif", "| A, B", "| A, D", 7, "Unknown parent 'D'"),
        ("bif", "default 0 0 1;", "default 0 0 1; table 1 0 0;", 6, "more than one"),
        ("bif", "probability ( B ) { default 0 0 1; }", "", 3, "'B' has no table"),
        ("bif", "probability ( B )", "probability ( A )", 6, "two tables"),
        ("bif", "{ t, f }", "{ t, t }", 4, "state 't' twice"),
        ("bif", "{ t, f }", "{ t }", 4, "declares 2 states and lists 1"),
        ("bif", "variable C", "variable B", 4, "defined twice"),
        ("bif", "discrete[3]", "continuous", 3, "'B' is of type continuous"),
        ("xml", '"0.3"', '"0.2"', 1, "XMLBIF 0.2"),
        ("xml", '"nature"', '"decision"', 2, "'A' is a decision node"),
        ("xml", "0 0 1", "0 1", 6, "needs 3 numbers here; the file has 2"),
        ("xml", "<TABLE>0 0 1</TABLE>", "<ENTRY/>", 6, "no <ENTRY>"),
        ("xml", "<FOR>B</FOR>", "<FOR>B", 6, "mismatched tag"),
        ("xml", "BIF", "PNML", 1, "not XMLBIF"),
        ("net", "discrete node", "continuous node", 3, "'continuous node B'"),
        ("net", "discrete node", "utility", 3, "'utility B'"),
        ("net", "data = (0 0 1)", "model_data = (Binomial(2, 0.5))", 6, "model_data, but no numbers"),
        ("net", "(0 0 1)", "(0 0 0)", 6, "all zeros"),
        ("net", "(C | A B)", "(C A | B)", 7, "for one variable"),
        ("net", '"See";', '"See"', 4, "name = value"),
        ("net", "potential (B) { data = (0 0 1); }", "", 3, "'B' has no table"),
        ("xdsl", "deterministic", "noisyadder", 3, r"noisyadder nodes \(such as 'B'\)"),
        ("xdsl", ">r<", ">s<", 3, "Unknown state 's'"),
        ("xdsl", ">r<", ">r r<", 3, "needs 1 resulting states"),
        ("xdsl", "</nodes>", "</nodes><dynamic/>", 1, "dynamic network"),
        ("xdsl", CPT, NOISY.replace("1 2 0", "1 1 0"), 5, "strengths of 'C'"),
        ("xdsl", CPT, NOISY.replace("0.1  0 0 1", "0.1  0 1 0"), 5, "no effect"),
        ("xdsl", CPT, NOISY.replace("0.6 0.3", "1 -0.1"), 5, "negative"),
        ("net", "node C", "node Cups a day", 4, "may not hold spaces, as 'Cups a day' does"),
        ("dsc", "(0, 1)", "(0, 3)", 11, "Unknown state '3' of B"),
        ("dsc", "(0, 1)", "(x, q)", 11, "Unknown state 'x' of A"),
        ("dsc", "(0, 1)", "(0, 0)", 11, "A=x, B=p appears twice"),
        ("dsc", "(0, 1) : 0.2, 0.8;", "", 7, "A=x, B=q is missing"),
        ("dsc", "0.2, 0.8", "0.2, 0.7", 11, "C given A=x, B=q sums to 0.9"),
        ("dsc", "(1, 2) :", "function : max; (1, 2) :", 8, "Expected a row of 'C'.*function max"),
        ("dsc", "| A, B", "| A, A", 7, "parent 'A' twice"),
        ("dsc", "discrete[3]", "continuous", 3, "discrete .* for 'B'"),
        ("dne", "kind = NATURE", "kind = DECISION", 3, "'A' is a decision node"),
        ("dne", "kind = NATURE", "kind = UTILITY", 3, "'C' depends on 'utility A'"),
        ("dne", "levels = (0, 1, 2, INFINITY);", "", 4, "'B' is continuous"),
        ("dne", "0, 1, 2, INFINITY", "0, 2, 1, 3", 4, "ascend or descend"),
        ("dne", "levels", "states = (p, q); levels", 4, "need 3 edges, not 4"),
        ("dne", "(#2)", "(-1)", 4, "outside its levels"),
        ("dne", "functable = (#2)", 'equation = "B () = 2"', 4, "Equation to Table"),
        ("dne", "(0.1, 0.9), (0.2, 0.8)", "(0.1, 0.9, 0.2), (0.8)", 5, "must have 2 numbers"),
        ("dne", NESTED, MISNESTED, 5, "parentheses in the table of 'C' contradict its shape, 2 x 3 x 2"),
        ("dne", NESTED, "(((0.1), (0.2)), ((0.3), (0.4)), ((0.5), (0.6)))", 5, "contradict its shape"),
        ("dne", f"probs = {NESTED}", "functable = ((t, t), (f, f), (f, t))", 5, "its shape, 2 x 3"),
        ("dne", NESTED, "((#0, #0), (#1, #1), (#1, #0))", 5, "its shape, 2 x 3"),
        ("dne", "(0.1, 0.9)", "(0.1)", 5, "needs 12 numbers here; the file has 11"),
        ("dne", "(0.25, 0.75)", "(1.25)", 3, "negative"),
        ("dne", "(0.25, 0.75)", "(@undef, @undef)", 3, "found '@undef'"),
        ("dne", "(x, y);", "(x, y)", 3, "name = value"),
        ("dne", f"{NESTED};", NESTED, 6, "name = value"),
        ("dne", "0.75); };", "0.75);", 4, "'A' has no closing brace"),
        ("dne", "inputs = (, b)", "delays = ((0), (1))", 5, "time delay"),
        ("dne", "node C", "node C D", 5, "no spaces"),
        ("dne", "node C", "node C (tf)", 6, "Unknown class 'tf'"),
        ("pomegranate", '["y", "p", "t"', '["x", "p", "t"', 0, "each of its 12 entries once"),
        ("pomegranate", '["y", "p", "t"', '["z", "p", "t"', 0, "Unknown state 'z' of A"),
        ("pomegranate", "[0, 1]]", "[0, -1]]", 0, "positions of its parents"),
        ("pomegranate", "[0, 1]]", "[0]]", 0, "each of 1 parents"),
        ("pomegranate", "ConditionalProb", "JointProb", 0, "JointProbabilityTable"),
        ("uai", "12 ", "11 ", 9, "declares 11 numbers; its scope needs 12"),
        ("uai", " 0.75", "", 10, "ends after 1"),
        ("uai", "0.75", "0.75 0", 10, "nothing after the last table"),
        ("uai", "0 1 2", "0 1 3", 6, r"a variable \(0 to 2\), found '3'"),
        ("uai", "0.25 0.75", "0.25 0.5", 10, "sums to 0.75"),
        ("uai", FLAT, ".1 .2 .3 .4 .5 .6 .9 .8 .7 .6 .5 .4", 0, "pgmpy"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_errors_name_the_file_the_line_and_the_cause(load, extension, old, new, line, message):
    place = f", line {line}" if line else ""
    with pytest.raises(InputError, match=rf"m\.{suffix(extension)}{place}: .*{message}"):
        load(extension, (old, new))


def test_rounding_is_rescaled_and_more_needs_normalize(load):
    assert load("bif", ("0.25, 0.75", "0.25, 0.749")).rescaled == pytest.approx(0.001)
    assert load("bif", ("0.25, 0.75", "1, 3"), normalize=True)["A"].table.tolist() == [0.25, 0.75]


def test_a_markov_network_is_refused_even_with_normalize(load):
    with pytest.raises(InputError, match="Markov network"):
        load("uai", ("BAYES", "MARKOV"), ("0.25 0.75", "1 3"), normalize=True)


def test_hugin_s_empty_labels_and_empty_potentials(load):
    numbered = ("(p q r);", '("" "" ""); subtype = number; state_values = (1 2 4);')
    interval = ("(p q r);", '("" "" ""); subtype = interval; state_values = (0 1 2 inf);')
    assert load("net", numbered)["B"].states == ("1", "2", "4")
    assert load("net", interval)["B"].states == ("0 - 1", "1 - 2", "2 - inf")
    assert load("net", ("data = (0 0 1);", ""))["B"].table.tolist() == [1 / 3] * 3


@pytest.mark.parametrize(("extension", "mark"), [("uai", AGRUM_UAI), *(("xdsl", m) for m in AGRUM_XDSL)])
def test_agrum_s_files_need_a_parent_order_where_it_matters(load, extension, mark):
    with pytest.raises(InputError, match="--parent-order agrum"):
        load(extension, mark)
    assert load(extension, mark, parent_order="standard").variables[2].table.tolist() == TABLE
    reordered = load(extension, mark, (FLAT, FIRST_PARENT_FASTEST), parent_order="agrum")
    assert reordered.variables[2].table.tolist() == TABLE
    assert load(extension, mark, (FLAT, "0.3 0.7 " * 6)).variables[2].table[1, 2, 0] == 0.3


def test_an_old_netica_file_leaves_out_the_last_state(load):
    for short in "(((0.1), (0.2), (0.3)), ((0.4), (0.5), (0.6)))", "(0.1, 0.2, 0.3, 0.4, 0.5, 0.6)":
        assert load("dne", (NESTED, short))["C"].table == pytest.approx(np.array(TABLE), abs=1e-15)


@pytest.mark.parametrize("data", [MISNESTED, NESTED.replace("0.9), (0.2,", "0.9, 0.2), (")])
def test_a_misnested_net_table_is_refused(load, data):
    with pytest.raises(InputError, match=r"line 7: The parentheses in the table of 'C' .* 2 x 3 x 2"):
        load("net", (f"({FLAT})", data.replace(",", "")))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "data",
    [
        NESTED,
        NESTED.replace(")), ((", "), (")[1:-1],
        NESTED.replace("(", "((").replace(")", "))"),
        NESTED.replace(" ", "\N{NO-BREAK SPACE}\r\n\t"),
    ],
    ids=["every level", "rows only", "doubled", "odd spaces"],
)
def test_a_nesting_that_agrees_with_the_shape_is_read_silently(load, data):
    assert load("dne", (NESTED, data))["C"].table.tolist() == TABLE
    assert load("net", (f"({FLAT})", data.replace(",", "")))["C"].table.tolist() == TABLE


def test_netica_s_function_table_has_the_last_parent_fastest(load):
    network = load("dne", (f"probs = {NESTED}", "functable = ((t, t, f), (f, #1, #0))"))
    assert network["C"].table[..., 0].tolist() == [[1, 1, 0], [0, 0, 1]]


@pytest.mark.parametrize(
    ("fields", "states"),
    [
        ("discrete = FALSE; levels = (0, 1, 2.5, INFINITY)", ("0 to 1", "1 to 2.5", "2.5 to inf")),
        ("discrete = TRUE; levels = (5, 10, 20)", ("5", "10", "20")),
        ('levels = (5, 10, 20); statetitles = ("a, b", "c", "d")', ("a, b", "c", "d")),
        ('statetitles = (, , "d")', ("#0", "#1", "#2")),
    ],
)
def test_netica_s_states_with_no_names(load, fields, states):
    assert load("dne", ("discrete = FALSE; levels = (0, 1, 2, INFINITY)", fields))["B"].states == states


@pytest.mark.parametrize(
    ("edit", "message", "row"),
    [
        (("probs = (0.25, 0.75);", ""), "no table were made uniform: A", [0.5, 0.5]),
        (("0.25, 0.75", "@imposs, @imposs"), "marked impossible", [0.5, 0.5]),
        (("probs = (0.25, 0.75)", "functable = (@imposs)"), "marked impossible", [0.5, 0.5]),
        (("kind = NATURE;", "evidence = y;"), "findings .* not entered: A", [0.25, 0.75]),
    ],
)
def test_what_is_assumed_of_a_netica_file_is_said(load, edit, message, row):
    with pytest.warns(UserWarning, match=message):
        assert load("dne", edit)["A"].table.tolist() == row


@pytest.mark.parametrize(
    ("extension", "before", "nodes"),
    [
        (
            "dne",
            "node NOTE1",
            "node U { kind = UTILITY; discrete = FALSE; parents = (A); functable = (2, 9); };",
        ),
        ("net", "potential (B)", "utility U { } potential (U | A) { data = (2 9); }"),
        ("xdsl", "</nodes>", '<utility id="U"><parents>A</parents></utility><mau id="All"/>'),
        (
            "xml",
            "</NETWORK>",
            '<VARIABLE TYPE="utility"><NAME>U</NAME></VARIABLE>'
            "<DEFINITION><FOR>U</FOR><GIVEN>A</GIVEN><TABLE>2 9</TABLE></DEFINITION>",
        ),
    ],
)
def test_utility_nodes_are_left_out_with_a_warning(load, extension, before, nodes):
    with pytest.warns(UserWarning, match="Utility nodes change no probability, and were left out: U"):
        network = load(extension, (before, nodes + before))
    assert network == load(extension)


def test_a_deterministic_node_has_the_last_parent_fastest(load):
    node = CPT.replace("cpt", "deterministic").replace("probabilities", "resultingstates")
    network = load("xdsl", (CPT, node.replace(FLAT, "t t f f f t")))
    assert network["C"].table[..., 0].tolist() == [[1, 1, 0], [0, 0, 1]]


def test_noisy_max_is_the_strongest_of_independent_draws(load):
    a = [[0, 0, 1], [0.6, 0.3, 0.1]]
    b = [[0, 0, 1], [0.5, 0.2, 0.3], [0.1, 0.5, 0.4]]
    leak = [0.01, 0.04, 0.95]
    expected = np.zeros((2, 3, 3))
    for i, j, u, v, w in itertools.product(range(2), *[range(3)] * 4):
        expected[i, j, min(u, v, w)] += a[i][u] * b[j][v] * leak[w]
    assert load("xdsl", (CPT, NOISY))["C"].table == pytest.approx(expected, abs=1e-15)
    in_order = load("xdsl", (CPT, NOISY), ("<strengths>1 0 1 2 0</strengths>", ""))
    assert in_order["C"].table == pytest.approx(expected[::-1][:, [1, 2, 0]], abs=1e-15)


def test_noisy_max_keeps_a_tiny_leak(load):
    network = load("xdsl", (CPT, NOISY), ("0.01 0.04 0.95", "1e-30 1e-20 1"))
    assert network["C"].table[0, 0].tolist() == [1e-30, 1e-20, 1]


@pytest.mark.parametrize(
    ("text", "evidence"),
    [("2 1 2 0 0", {"B": "r", "A": "x"}), ("1\n1 2 1\n", {"C": "f"}), ("1 1 0", {"B": "p"}), ("1\n0", {})],
)
def test_evidence_in_both_dialects(load, tmp_path, text, evidence):
    (tmp_path / "e").write_text(text)
    assert uai.read_evidence(tmp_path / "e", load("bif")) == evidence


MARGINALS = "3 2 0.250 .75 3 0 0 1e0 2 0.5 0.5"


@pytest.mark.parametrize("head", ["MAR\n", "MAR\n1\n", f"MAR\n{MARGINALS.replace('.75', '9')}\n-BEGIN-\n"])
def test_marginals_keep_their_digits(load, tmp_path, head):
    (tmp_path / "m").write_text(head + MARGINALS)
    figures = uai.read_marginals(tmp_path / "m", load("bif"))
    assert (figures[:2], figures[4]) == ([("A", "x", "0.250"), ("A", "y", ".75")], ("B", "r", "1e0"))


@pytest.mark.parametrize(
    ("read", "text", "message"),
    [
        (uai.read_evidence, "2\n1 0 1\n1 0 0", "one sample"),
        (uai.read_evidence, "1 0 2", "a state of variable 0"),
        (uai.read_evidence, "2 0 0 0 1", "two states"),
        (uai.read_marginals, MARGINALS, "starts with MAR"),
        (uai.read_marginals, "MAR 2 2 0 1 3 0 0 1", "for 2 variables"),
        (uai.read_marginals, "MAR 3 3 0 0 1", "'A' has 3 states"),
        (uai.read_marginals, "MAR " + MARGINALS[:-4], "ends in the marginal of 'C'"),
        (uai.read_marginals, f"MAR {MARGINALS} 2 0 1", "more marginals"),
    ],
)
def test_evidence_and_marginals_that_do_not_fit(load, tmp_path, read, text, message):
    (tmp_path / "f").write_text(text)
    with pytest.raises(InputError, match=message):
        read(tmp_path / "f", load("bif"))


INSERTS = [
    *(bytes([c]) for c in b"{}()[]<>\"';,|=%#/*\\&-_.e09 \n\0\xff"),
    b"nan",
    b"1e999",
    b"9" * 30,
    b"1e308",
]


def mutate(data, rng):
    for _ in range(rng.choice([1, 1, 2, 4])):
        pieces = re.findall(rb"\w+|\W", data) or [b""]
        at, other = rng.randrange(len(pieces)), rng.randrange(len(pieces))
        end = at + rng.choice([0, 1, 1, 1, 2, 5, 20, len(pieces)])
        copied = pieces[other : other + rng.choice([1, 1, 10, 40])]
        pieces[at:end] = rng.choice([[], [rng.choice(INSERTS)], copied])
        data = b"".join(pieces)
    return data


@pytest.mark.slow
@pytest.mark.filterwarnings("error", "ignore:.*were made uniform")
@pytest.mark.parametrize("extension", [*TEXTS, "evid", "MAR"])
def test_mutated_files_give_a_network_or_our_error(load, extension, tmp_path):
    """BNCHECK_FUZZ_ROUNDS sets the length of the run."""
    network = load("bif")
    rng = random.Random(extension)
    path = tmp_path / f"f.{suffix(extension)}"
    text = (TEXTS | {"evid": "1\n2 1 2 0 0", "MAR": f"MAR\n{MARGINALS}"})[extension]
    read = {"evid": uai.read_evidence, "MAR": uai.read_marginals}.get(extension, lambda p, _: formats.load(p))
    seeds = [text.encode(), text.replace(CPT, NOISY).encode()]
    outcomes = set()
    for _ in range(int(os.environ.get("BNCHECK_FUZZ_ROUNDS", 500))):
        path.write_bytes(mutate(rng.choice(seeds), rng))
        try:
            read(path, network)
            outcomes.add("read")
        except InputError as error:
            assert str(error).startswith(str(path))
            outcomes.add("refused")
    assert outcomes == {"read", "refused"}


@pytest.mark.parametrize("stray", ["oops", "two words", "visual V1"])
def test_stray_text_before_a_netica_node_does_not_hide_it(tmp_path, stray):
    nodes = [f"node {name} {{ states = (yes, no); probs = (0.5, 0.5); }};" for name in "AB"]
    (tmp_path / "stray.dne").write_text(f"bnet stray {{ {nodes[0]} {stray}\n{nodes[1]} }};")
    with pytest.raises(InputError, match="nothing before 'node'"):
        formats.load(tmp_path / "stray.dne")
