"""Every marginal of some cases, from each library called directly."""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import bncheck
from bncheck import Network
from speed_parts.measuring import evidence

COMPILING_SECONDS = 60


def pyagrum_engine(network: Network) -> Any:
    import pyagrum as gum

    return gum.LazyPropagation(bncheck.to_native(network, "pyagrum"))


def pyagrum_case(engine: Any, network: Network, given: dict[str, str]) -> Any:
    engine.setEvidence(given)
    engine.makeInference()
    return [engine.posterior(name).toarray() for name in network.names if name not in given]


def pyagrum_marginals(network: Network, cases: pd.DataFrame) -> Any:
    engine = pyagrum_engine(network)
    return [pyagrum_case(engine, network, given) for given in evidence(cases)]


def pgmpy_marginals(network: Network, cases: pd.DataFrame) -> Any:
    from pgmpy.inference import VariableElimination

    engine = VariableElimination(bncheck.to_native(network, "pgmpy"))
    return [
        [engine.query([n], given).values for n in network.names if n not in given]
        for given in evidence(cases)
    ]


def pomegranate_marginals(network: Network, cases: pd.DataFrame) -> Any:
    import torch

    codes = torch.tensor(np.column_stack([cases[name].cat.codes for name in cases]).astype(int))
    return bncheck.to_native(network, "pomegranate").predict_proba(
        torch.masked.MaskedTensor(codes, codes >= 0)
    )


def compiled_knowledge_seconds(python: str, network: Network, cases: list[dict[str, str]]) -> float | None:
    """Its time to compile the network and answer the cases, or None if it does not compile in time."""
    variables = [
        {"name": v.name, "states": v.states, "parents": v.parents, "table": v.table.tolist()} for v in network
    ]
    job = json.dumps({"variables": variables, "cases": cases, "limit": COMPILING_SECONDS})
    script = Path(__file__).with_name("compiled_knowledge_cases.py")
    run = subprocess.run([python, script], input=job, capture_output=True, text=True)
    if run.returncode == 0:
        return float(run.stdout)
    if "Timeout (" not in run.stderr:
        sys.exit(f"compiled-knowledge failed on {network.name}, with status {run.returncode}.\n{run.stderr}")
    return None
