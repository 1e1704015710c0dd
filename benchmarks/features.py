"""Times each feature, through the Python API and as a command, at a usual size and at ten times that.

    python benchmarks/features.py [--seed N] [--api-only] [WORD ...]

It prints a Markdown table of processor seconds, from one run each on one thread. A word keeps to the features
whose names have it. The API's time is that of this process alone, once its imports are done, so for `check` it
is bncheck's work without the library's. A command's time includes its start-up and its workers.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Sequence
from contextlib import chdir
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from bncheck.backends.limits import WORKER_ENVIRONMENT

os.environ.update(WORKER_ENVIRONMENT)  # BLAS counts its threads when it is imported.

import numpy as np
import pandas as pd

import bncheck
from bncheck import Network, Variable

GROWTH = 10
USUAL_VARIABLES = 30
"""The size of the model, where it is the table of cases or data that grows."""
NEARBY = 6
"""A variable's parents are among so many before it, which keeps exact inference affordable at any size."""
OBSERVED = 0.4
"""The chance that a case observes a variable."""
TARGETS = ["v3", "v14", "v25"]
MODEL = "model.json"
LIBRARY = "pyagrum"


class Job(NamedTuple):
    command: str
    """Empty if only the API has the feature."""
    call: Callable[[], Any]


Clock = Callable[[Job], float | None]


class Feature(NamedTuple):
    name: str
    size: int
    unit: str
    prepare: Callable[[int, int], Job]
    """Writes the inputs for a size and a seed into the current folder."""


def write_model(size: int, seed: int, path: str = MODEL) -> Network:
    rng = np.random.default_rng(seed)
    variables: list[Variable] = []
    for number in range(size):
        states = [f"s{state}" for state in range(rng.integers(2, 5))]
        nearby = variables[-NEARBY:]
        parents = [nearby[i] for i in rng.permutation(len(nearby))[: rng.integers(1, 4)]]
        table = rng.dirichlet(np.ones(len(states)), size=[len(parent.states) for parent in parents])
        variables.append(Variable(f"v{number}", states, [parent.name for parent in parents], table))
    network = Network(variables, "model")
    bncheck.save(network, path)
    return network


def write_data(rows: int, seed: int) -> pd.DataFrame:
    data = bncheck.sample(write_model(USUAL_VARIABLES, seed), rows, seed=seed)
    data.to_csv("data.csv", index=False)
    return data


def write_cases(rows: int, seed: int) -> pd.DataFrame:
    complete = bncheck.sample(write_model(USUAL_VARIABLES, seed), rows, seed=seed).drop(columns=TARGETS)
    cases = complete.where(np.random.default_rng(seed).random(complete.shape) < OBSERVED)
    cases.to_csv("cases.csv", index=False)
    return cases


def verify_answers(table: pd.DataFrame, path: str) -> Job:
    if path.endswith(".xlsx"):
        table.to_excel(path, index=False)
    else:
        table.to_csv(path, index=False)
    return Job(f"verify {MODEL} {path}", partial(bncheck.verify, MODEL, path))


def verify_long(path: str, rows: int, seed: int) -> Job:
    cases = write_cases(rows, seed)
    target = TARGETS[0]
    given = [
        "; ".join(f"{name}={state}" for name, state in case.dropna().items()) for _, case in cases.iterrows()
    ]
    figures = bncheck.posteriors(MODEL, cases, target)[target, "s0"].round(6)
    table = pd.DataFrame({"target": target, "state": "s0", "given": given, "probability": figures})
    return verify_answers(table, path)


def verify_wide(path: str, rows: int, seed: int) -> Job:
    cases = write_cases(rows, seed)
    predictions = bncheck.posteriors(MODEL, cases, TARGETS)
    predictions.columns = predictions.columns.map("=".join)
    return verify_answers(cases.join(predictions.round(6)), path)


def verify_samples(rows: int, seed: int) -> Job:
    write_data(rows, seed)
    return Job(f"verify {MODEL} --samples data.csv", partial(bncheck.verify, MODEL, samples="data.csv"))


def verify_data(rows: int, seed: int) -> Job:
    data = write_data(rows, seed)
    bncheck.save(bncheck.fit(MODEL, data, prior="bdeu", weight=7), "fitted.bif")
    return Job("verify fitted.bif --data data.csv", partial(bncheck.verify, "fitted.bif", data="data.csv"))


def check(model: str, flags: str, **keywords: Any) -> Job:
    call = partial(bncheck.check, model, backends=LIBRARY, **keywords)
    return Job(f"check {model} --backend {LIBRARY} {flags}", call)


def check_cases(rows: int, seed: int) -> Job:
    write_cases(rows, seed)
    return check(MODEL, "--cases cases.csv", cases="cases.csv")


def check_cases_out(rows: int, seed: int) -> Job:
    write_cases(rows, seed)
    return check(MODEL, "--cases cases.csv --out run", cases="cases.csv", out="run")


def check_data(rows: int, seed: int) -> Job:
    write_data(rows, seed)
    return check(MODEL, "--data data.csv --task bayes", data="data.csv", tasks="bayes")


def check_task(task: str, model: str, size: int, seed: int) -> Job:
    write_model(size, seed, model)
    return check(model, f"--task {task}", tasks=task)


def check_baseline(size: int, seed: int) -> Job:
    write_model(size, seed)
    bncheck.check(MODEL, backends=LIBRARY, tasks="marginal", out="run")
    return check(MODEL, "--task marginal --baseline run", tasks="marginal", baseline="run")


def fit(model: str, flags: str, **keywords: Any) -> Job:
    def call() -> None:
        bncheck.save(bncheck.fit(model, "data.csv", **keywords), "fitted.json")

    return Job(f"fit {model} data.csv -o fitted.json {flags}", call)


def fit_weights(rows: int, seed: int) -> Job:
    data = write_data(rows, seed)
    data.assign(_weight=np.random.default_rng(seed).random(rows)).to_csv("data.csv", index=False)
    return fit(MODEL, "")


def fit_continue(rows: int, seed: int) -> Job:
    data = write_data(rows, seed)
    bncheck.save(bncheck.fit(MODEL, data, prior="k2"), "earlier.json")
    return fit("earlier.json", "--continue", resume=True)


def fit_arcs(rows: int, seed: int) -> Job:
    write_data(rows, seed)
    arcs = list(bncheck.load(MODEL).arcs)
    return Job("", partial(bncheck.fit, arcs, "data.csv", prior="k2"))


def fit_measurements(rows: int, seed: int) -> Job:
    """The columns are headed with display names, and hold numbers that fall into the states' intervals."""
    write_model(USUAL_VARIABLES, seed)
    document = json.loads(Path(MODEL).read_text()) | {"format": "bncheck-network/2"}
    for variable in document["variables"]:
        variable["title"] = f"Level of {variable['name']}"
        variable["intervals"] = np.linspace(0, 1, len(variable["states"]) + 1).tolist()
    Path(MODEL).write_text(json.dumps(document))
    titles = [variable["title"] for variable in document["variables"]]
    numbers = np.random.default_rng(seed).random((rows, len(titles))).round(6)
    pd.DataFrame(numbers, columns=titles).to_csv("data.csv", index=False)
    return fit(MODEL, "")


def sample_do(rows: int, seed: int) -> Job:
    write_model(USUAL_VARIABLES, seed)
    call = partial(bncheck.sample, MODEL, rows, do={"v9": "s0"})
    return Job(f"sample {MODEL} -n {rows} -o rows.csv --do v9=s0", call)


def sample_likelihood(rows: int, seed: int) -> Job:
    states = write_model(USUAL_VARIABLES, seed)["v9"].states
    weights = list(range(1, len(states) + 1))
    call = partial(bncheck.sample, MODEL, rows, likelihood={"v9": weights})
    return Job(f"sample {MODEL} -n {rows} -o rows.csv --likelihood v9={','.join(map(str, weights))}", call)


def query_all(size: int, seed: int) -> Job:
    write_model(size, seed)
    call = partial(bncheck.query, MODEL, given={"v9": "s0"})
    return Job(f"query {MODEL} --given v9=s0 --backend reference", call)


def show(size: int, seed: int) -> Job:
    write_model(size, seed)
    return Job(f"show {MODEL} --bars -o model.svg", lambda: bncheck.show(MODEL, {}).save("model.svg"))


def report(path: str, rows: int, seed: int) -> Job:
    write_cases(rows, seed)
    bncheck.check(MODEL, backends=LIBRARY, cases="cases.csv", out="run")
    return Job(f"report run -o {path}", partial(bncheck.write_report, "run", path))


def report_figures(path: str, rows: int, seed: int) -> Job:
    verify_long("answers.csv", rows, seed).call().save("run")
    return Job(f"report run -o {path}", partial(bncheck.write_report, "run", path))


def convert(source: str, target: str, size: int, seed: int) -> Job:
    write_model(size, seed, source)
    return Job(f"convert {source} {target}", lambda: bncheck.save(bncheck.load(source), target))


def bench_cases(rows: int, seed: int) -> Job:
    write_cases(rows, seed)
    call = partial(bncheck.benchmark, MODEL, backends=LIBRARY, cases="cases.csv", budget=0.1)
    return Job(f"bench {MODEL} --backend {LIBRARY} --cases cases.csv --budget 0.1", call)


FEATURES = [
    Feature("verify, long table, csv", 500, "figures", partial(verify_long, "answers.csv")),
    Feature("verify, long table, xlsx", 500, "figures", partial(verify_long, "answers.xlsx")),
    Feature("verify, wide table, csv", 1000, "cases", partial(verify_wide, "answers.csv")),
    Feature("verify, wide table, xlsx", 1000, "cases", partial(verify_wide, "answers.xlsx")),
    Feature("verify --samples", 10_000, "rows", verify_samples),
    Feature("verify --data", 10_000, "rows", verify_data),
    Feature("check --cases", 100, "cases", check_cases),
    Feature("check --cases --out", 100, "cases", check_cases_out),
    Feature("check --data", 5000, "rows", check_data),
    Feature("check --baseline", 50, "variables", check_baseline),
    Feature("check, read of BIF", 50, "variables", partial(check_task, "read", "model.bif")),
    Feature("check, misread UAI and route", 50, "variables", partial(check_task, "read", "model.uai")),
    Feature("check, write", 50, "variables", partial(check_task, "write", MODEL)),
    Feature("check, score", 50, "variables", partial(check_task, "score", MODEL)),
    Feature("check, intervention-sample", 50, "variables", partial(check_task, "intervention-sample", MODEL)),
    Feature("fit, weights", 10_000, "rows", fit_weights),
    Feature("fit --continue", 10_000, "rows", fit_continue),
    Feature("fit, a list of arcs", 10_000, "rows", fit_arcs),
    Feature("fit, display names and measurements", 3000, "rows", fit_measurements),
    Feature("sample --do", 10_000, "rows", sample_do),
    Feature("sample --likelihood", 10_000, "rows", sample_likelihood),
    Feature("query, no target", 100, "variables", query_all),
    Feature("show -o", 50, "variables", show),
    Feature("report, cases as HTML", 100, "cases", partial(report, "page.html")),
    Feature("report, figures as HTML", 300, "figures", partial(report_figures, "page.html")),
    Feature("report, figures as JUnit", 300, "figures", partial(report_figures, "junit.xml")),
    Feature("convert to Netica", 200, "variables", partial(convert, MODEL, "model.dne")),
    Feature("convert from Netica", 200, "variables", partial(convert, "model.dne", MODEL)),
    Feature("convert to DSC", 200, "variables", partial(convert, MODEL, "model.dsc")),
    Feature("convert from DSC", 200, "variables", partial(convert, "model.dsc", MODEL)),
    Feature("bench --cases", 100, "cases", bench_cases),
]


def api_seconds(job: Job) -> float:
    start = time.process_time()
    job.call()
    return time.process_time() - start


def command_seconds(job: Job) -> float | None:
    if not job.command:
        return None
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    command = [sys.executable, "-m", "bncheck", *job.command.split()]
    finished = subprocess.run(command, capture_output=True, text=True, check=False)
    if finished.returncode not in (0, 1):  # 1 is a verdict on the library.
        sys.exit(f"bncheck {job.command} failed: {finished.stderr}")
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def measure(feature: Feature, size: int, seed: int, clocks: Sequence[Clock]) -> list[float | None]:
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        job = feature.prepare(size, seed)
        return [clock(job) for clock in clocks]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("words", nargs="*", default=[""], metavar="WORD")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--api-only", action="store_true")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", UserWarning)  # They are notes on the inputs.
    clocks: dict[str, Clock] = {"API": api_seconds}
    if not arguments.api_only:
        clocks["Command"] = command_seconds
    print("| Feature | Usual size |" + "".join(f" {name} | Ten times |" for name in clocks))
    print("|---|--:|" + "--:|--:|" * len(clocks))
    for feature in FEATURES:
        if not any(word in feature.name for word in arguments.words):
            continue
        measure(feature, feature.size, arguments.seed + 1, [api_seconds])  # Does the imports.
        usual = measure(feature, feature.size, arguments.seed, list(clocks.values()))
        large = measure(feature, GROWTH * feature.size, arguments.seed, list(clocks.values()))
        times = [seconds for pair in zip(usual, large, strict=True) for seconds in pair]
        cells = " | ".join("" if seconds is None else f"{seconds:.2f}" for seconds in times)
        print(f"| {feature.name} | {feature.size:,} {feature.unit} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
