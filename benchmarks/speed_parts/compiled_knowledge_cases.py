"""Times compiled-knowledge for speed.py, in a Python that need not have bncheck.

It reads a network, some cases and a time limit as JSON, and prints the processor's seconds for compiling
the network and finding every marginal of each case. If compiling passes the limit, it fails with `Timeout`.
"""

import faulthandler
import json
import sys
import time

import numpy as np
from ck.pgm import PGM
from ck.pgm_circuit.marginals_program import MarginalsProgram
from ck.pgm_compiler import DEFAULT_PGM_COMPILER


def main() -> None:
    job = json.load(sys.stdin)
    model = PGM()
    rvs = {v["name"]: model.new_rv(v["name"], v["states"]) for v in job["variables"]}
    for v in job["variables"]:
        factor = model.new_factor(rvs[v["name"]], *(rvs[parent] for parent in v["parents"]))
        factor.set_dense().set_iter(np.moveaxis(np.array(v["table"]), -1, 0).flat)

    start = time.process_time()
    faulthandler.dump_traceback_later(job["limit"], exit=True)  # Unlike a signal, this also stops LLVM.
    program = MarginalsProgram(DEFAULT_PGM_COMPILER(model))
    faulthandler.cancel_dump_traceback_later()
    for given in job["cases"]:
        unobserved = [rv for name, rv in rvs.items() if name not in given]
        program.marginal_for_rvs(unobserved, [rvs[name](state) for name, state in given.items()])
    print(time.process_time() - start)


if __name__ == "__main__":
    main()
