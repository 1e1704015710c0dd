"""A UAI evidence file as a table of one case."""

from pathlib import Path

import pandas as pd

from bncheck.model.indices import parse_evidence
from bncheck.model.network import Network
from bncheck.tabular.sheets import Sheet, reading

SUFFIX = ".evid"


def load(path: Path, network: Network) -> Sheet:
    with reading(path):
        text = path.read_text(encoding="utf-8-sig", errors="replace")
        case = parse_evidence(text, network)
    return Sheet(pd.DataFrame(case, index=[1]), str(path))
