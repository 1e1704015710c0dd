"""A library that is off by the same amount in each of the variables that `wrong` names."""

import numpy as np

from bncheck import Network, reference

MANIFEST = """
name = "spreading"

[engines.only]
class = "Engine"
tasks = ["marginal", "mle"]
options = { wrong = "" }
"""


class Engine:
    def __init__(self, network, wrong):
        self.network, self.wrong = Network(network), wrong.split()

    def spoiled(self, name, values):
        return values + np.array([0.001, -0.001]) if name in self.wrong else values

    def marginal(self, targets, given):
        posteriors = [reference.joint(self.network, [name], given).table for name in targets]
        return np.concatenate(list(map(self.spoiled, targets, posteriors)))

    def mle(self, data):
        rows = np.column_stack([data[name] for name in self.network.names])
        fitted = reference.estimate(self.network, reference.counts(self.network, rows))
        return [(v.name, v.states, v.parents, self.spoiled(v.name, v.table)) for v in fitted]
