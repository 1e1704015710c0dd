"""An engine that estimates a joint, or a posterior under virtual evidence, by sampling."""

import pytest

import bncheck

ADAPTER = '''
import numpy as np

from bncheck import reference

MANIFEST = """
name = "rejecting"

[engines.rejection]
class = "Rejection"
tasks = ["joint", "likelihood"]
exact = "limit"
method = "rejection"
rows = "proposals"
effort = 100_000
options = { biased = false }
"""


class Rejection:
    def __init__(self, network, biased):
        self.network, self.biased = network, biased

    def joint(self, targets, given, rows, seed, likelihood=None):
        network, asked = self.network, {**given, **(likelihood or {})}
        columns = dict(zip(network.names, reference.sample(network, rows, seed).T))
        weights = np.ones(rows)
        for name in [] if self.biased else asked:
            if name in given:
                weights *= columns[name] == network[name].code(given[name])
            else:
                weights *= np.take(likelihood[name], columns[name])
        table = np.zeros([len(network[name].states) for name in targets])
        np.add.at(table, tuple(columns[name] for name in targets), weights)
        return table / table.sum()

    def likelihood(self, targets, given, likelihood, rows, seed):
        return np.concatenate([self.joint([name], given, rows, seed, likelihood) for name in targets])
'''


@pytest.mark.parametrize(("biased", "verdict"), [(False, "approximate"), (True, "wrong")])
def test_a_sampler_is_asked_only_for_evidence_that_it_can_meet(tmp_path, biased, verdict):
    (tmp_path / "rejecting.py").write_text(ADAPTER)
    report = bncheck.check(
        "child",
        tasks=["joint", "likelihood"],
        backends=str(tmp_path / "rejecting.py"),
        options={"biased": biased},
    )
    assert [result.verdict for result in report] == [verdict, verdict]
