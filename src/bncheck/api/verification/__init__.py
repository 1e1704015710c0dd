"""Judging what another tool has made of a model: its figures, its samples and its fitted tables."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

import pandas as pd

from bncheck.api.arguments import checked
from bncheck.api.invocation import invocation
from bncheck.api.models import Model, load_labelled
from bncheck.api.posing import ByVariable, match_states, split_do
from bncheck.api.user_inputs import checksums
from bncheck.api.verification import fit, long_table, sample_file, wide_table
from bncheck.api.verification.verified import Verified
from bncheck.errors import InputError
from bncheck.harness.settings import Settings
from bncheck.model.network import Network
from bncheck.paths import PathLike
from bncheck.results.details import Details, VerifiedPart
from bncheck.results.recording import recording
from bncheck.results.report import Report
from bncheck.results.result import Result
from bncheck.tabular.answers import is_long, load_outputs
from bncheck.tabular.sheets import Source


@checked
def verify(
    model: Model,
    answers: Source | None = None,
    evidence: PathLike | None = None,
    *,
    cases: Source | None = None,
    samples: Source | None = None,
    given: ByVariable = None,
    do: ByVariable = None,
    data: Source | None = None,
    tolerance: float | None = None,
    out: PathLike | None = None,
    normalize: bool = False,
    parent_order: str | None = None,
) -> Report[Result]:
    """Judge any of `answers`, `samples` and the model's own tables as a fit to `data`.

    `answers` has a figure in each row; or a case in each row, with its evidence beside it or in `cases`; or
    it is a UAI .MAR file, with its `evidence` in a .evid file. `given` and `do` say how `samples` were drawn.
    """
    if answers is None and samples is None and data is None:
        raise InputError("There is nothing to verify. Give a table of answers, --samples or --data.")
    if answers is None and (cases is not None or evidence is not None):
        raise InputError("Cases and an evidence file go with a table of answers, and there is none.")
    if samples is None and any(each is not None and len(each) for each in (given, do)):
        raise InputError("--given and --do go with --samples. A table of answers has columns for them.")
    if tolerance is not None and answers is None and data is None:
        raise InputError("Samples are judged by statistical tests, so they take no tolerance.")
    settings = Settings(tolerance=tolerance).to_json()
    network = load_labelled(model, normalize=normalize, parent_order=parent_order)
    network.require_tables()
    judges: dict[VerifiedPart, Callable[[], Verified]] = {}
    if answers is not None:
        judges["answers"] = partial(_verify_answers, network, answers, evidence, cases, tolerance)
    if samples is not None:
        judges["samples"] = partial(sample_file.verify, network, samples, given, do)
    if data is not None:
        judges["fit"] = partial(fit.verify, network, data, tolerance)
    details = Details(
        command="verify",
        settings={name: settings[name] for name in ("tolerance", "rules")},
        models={network.name: network.digest},
    )
    hard, soft = split_do(network, do)
    details |= invocation(
        models=[model],
        answers=answers,
        evidence=evidence,
        cases=cases,
        samples=samples,
        given=match_states(network, given),
        do={**hard, **soft},
        data=data,
        tolerance=tolerance,
        normalize=normalize,
        parent_order=parent_order,
    )
    start = Report[Result]([], details, {network.name: network})

    with recording(out, start) as recorder:
        parts: dict[VerifiedPart, Verified] = {}
        for name, judge in judges.items():
            if parts:
                so_far = _with_parts(start, parts)
                recorder.keep(dict(enumerate(so_far)), so_far.details)
            parts[name] = judge()
        report = _with_parts(start, parts)
        if marginals := _marginals_file(answers):
            evidence = long_table.evidence_file(marginals, evidence)
        roles = {"answers": answers, "evidence": evidence, "cases": cases, "samples": samples, "data": data}
        report.details["inputs"] = checksums([("model", model), *roles.items()])
        if data is not None:
            report.details["estimator"] = parts["fit"].estimator
        return recorder.finish(report)


def _with_parts(start: Report[Result], parts: Mapping[VerifiedPart, Verified]) -> Report[Result]:
    results = [result for part in parts.values() for result in part.results]
    details = Details(
        notes=list(dict.fromkeys(note for part in parts.values() for note in part.notes)),
        unconfirmed_parts=[name for name, part in parts.items() if not part.is_conclusive],
    )
    return replace(start, results=results, details=start.details | details)


def _marginals_file(answers: Source | None) -> Path | None:
    if answers is None or isinstance(answers, pd.DataFrame):
        return None
    return Path(answers) if Path(answers).suffix.lower() == ".mar" else None


def _verify_answers(
    network: Network,
    answers: Source,
    evidence: PathLike | None,
    cases: Source | None,
    tolerance: float | None,
) -> Verified:
    if marginals := _marginals_file(answers):
        if cases is not None:
            raise InputError("A .MAR file takes its evidence from a .evid file, not from cases.")
        return long_table.verify_marginals(network, marginals, evidence, tolerance)
    if evidence is not None:
        raise InputError("An evidence file goes with a .MAR file. A table has its own column 'given'.")
    sheet = load_outputs(answers, network)
    if not len(sheet.frame):
        raise InputError("The answers hold no figures, so there is nothing to verify.")
    if not is_long(sheet, network):
        return wide_table.verify(network, sheet, cases, tolerance)
    if cases is not None:
        raise sheet.error("This table has a figure in each row, with its own evidence, so it takes no cases.")
    return long_table.verify(network, sheet, tolerance)
