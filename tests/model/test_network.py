"""A Network is validated once and cannot change afterwards."""

import copy
import pickle

import numpy as np
import pytest

from bncheck.errors import InputError
from bncheck.model.network import Network, Variable

RAIN = Variable("Rain", ["yes", "no"], [], [0.2, 0.8])
WET = Variable("Wet", ["yes", "no"], ["Rain"], [[0.9, 0.1], [0.3, 0.7]])
NETWORK = Network([WET, RAIN], "lawn")


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ([], "1 to 100,000 variables"),
        ([RAIN, RAIN], "defined twice"),
        ([Variable("A", [])], "no states"),
        ([Variable("A", [0, 1])], "non-empty text"),
        ([Variable("A", ["x", "x"])], "state 'x' twice"),
        ([RAIN, Variable("A", ["x"], ["Rain", "Rain"])], "parent 'Rain' twice"),
        ([RAIN, Variable("A", ["x"], ["rain"])], "Did you mean 'Rain'"),
        ([Variable("A", ["x"], ["B"]), Variable("B", ["x"], ["A"])], "cycle: A -> B -> A"),
        ([RAIN, WET.with_table(None)], "'Wet' has no table"),
        ([RAIN, WET.with_table([0.5, 0.5])], r"need \(2, 2\)"),
        ([RAIN, WET.with_table([[1, 0], [0.5, 0.4]])], "Wet given Rain=no sums to 0.9"),
        ([RAIN.with_table([1.5, -0.5])], "negative"),
        ([RAIN.with_table([np.nan, 1])], "NaN"),
        ([RAIN.with_table([0, 0])], "all zeros"),
    ],
)
def test_invalid_networks_are_refused(variables, message):
    with pytest.raises(InputError, match=message):
        Network(variables)


def test_rounding_is_rescaled_once():
    network = Network([RAIN.with_table([0.2, 0.798])])
    assert network.rescaled == pytest.approx(0.002)
    assert network["Rain"].table == pytest.approx([0.2 / 0.998, 0.798 / 0.998], abs=1e-15)
    assert Network(network) == network


def test_nothing_can_change():
    table = np.array([0.2, 0.8])
    network = Network([RAIN.with_table(table)])
    table[0] = 1
    assert network["Rain"].table[0] == 0.2
    for same in network, copy.deepcopy(network), pickle.loads(pickle.dumps(network)):
        assert same == network
        with pytest.raises(ValueError, match="read-only"):
            same["Rain"].table[0] = 1
    with pytest.raises(AttributeError):
        network.name = "other"


def test_structure_and_counts():
    assert (NETWORK.order, NETWORK.arcs, NETWORK.parameters) == ((1, 0), (("Rain", "Wet"),), 3)
    with pytest.raises(InputError, match="only a structure"):
        _ = NETWORK.with_tables([None, None])["Rain"].table


def test_cases_are_encoded_and_decoded():
    cases = [{"Rain": "no"}, {}]
    assert NETWORK.encode(cases).tolist() == [[-1, 1], [-1, -1]]
    assert NETWORK.decode(NETWORK.encode(cases)) == cases


def test_an_intervention_cuts_the_parents():
    forced = NETWORK.do({"Wet": "no"})
    assert (forced.arcs, forced["Wet"].table.tolist()) == ((), [0, 1])


def test_a_variable_is_checked_again_until_its_rows_are_in_order():
    wrong, rounded = Variable("A", "ab", table=[0.5, 0.6]), Variable("A", "ab", table=[0.5, 0.499])
    for _ in range(2):
        with pytest.raises(InputError, match=r"sums to 1\.1"):
            Network([wrong])
        assert Network([rounded])["A"].table.sum() == pytest.approx(1, abs=1e-15)
