"""The main job: run the same tasks on each backend, and judge them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from bncheck.api.arguments import checked
from bncheck.api.destination import Destination
from bncheck.api.invocation import invocation
from bncheck.api.models import Model, labelled, load
from bncheck.api.posing import Targets
from bncheck.api.user_inputs import checksums, file_reader, read_tables, study_of
from bncheck.errors import InputError
from bncheck.harness.settings import Names, Options, Progress, Settings
from bncheck.harness.studies import outline, run_studies
from bncheck.model.network import Network
from bncheck.paths import PathLike, numbered_names
from bncheck.results.details import Details
from bncheck.results.report import Report
from bncheck.results.result import Result
from bncheck.tasks import TASKS, task_names

if TYPE_CHECKING:
    from bncheck.tabular.sheets import Source


@checked
def check(
    *models: Model,
    tasks: Names | None = None,
    cases: "Source | None" = None,
    targets: Targets = None,
    data: "Source | None" = None,
    out: PathLike | None = None,
    baseline: Report[Result] | PathLike | None = None,
    backends: Names | None = None,
    all_engines: bool = False,
    options: Options | None = None,
    seed: int = 0,
    tolerance: float | None = None,
    rows: int | None = None,
    timeout: float | None = None,
    memory: str | float | None = None,
    normalize: bool = False,
    parent_order: str | None = None,
    progress: Progress | None = None,
) -> Report[Result]:
    """Run tasks on each backend in supervised workers, and judge the answers against the reference.

    `cases` and `data` are the user's own tables, and `out` is a folder for the run. With a `baseline`,
    which is an earlier run or its folder, the report is `ok` unless something got worse.
    """
    if not models or (len(models) > 1 and (cases is not None or data is not None)):
        raise InputError("Give at least one model, and exactly one with cases or data.")
    settings = Settings(
        backends=backends,
        all_engines=all_engines,
        options=options,
        seed=seed,
        tolerance=tolerance,
        rows=rows,
        timeout=timeout,
        memory=memory,
    )
    named = task_names(tasks)
    networks = [load(model, normalize=normalize, parent_order=parent_order) for model in models]
    for network in networks:
        network.require_tables()
    chosen = settings.select()
    tables = read_tables(networks[0], cases, targets, data, seed)
    studies = []
    for model, network, label in zip(models, networks, _labels(models, networks), strict=True):
        inputs = replace(tables.inputs, file=file_reader(model, normalize, parent_order))
        studies.append(study_of(label, network, named, inputs))
    sources = checksums([*(("model", model) for model in models), ("cases", cases), ("data", data)])
    sources += tables.frames
    call = invocation(
        settings,
        models=models,
        tasks=named,
        cases=cases,
        targets=tables.inputs.targets,
        data=data,
        baseline=baseline,
        normalize=normalize,
        parent_order=parent_order,
    )
    start = outline(studies, chosen, settings)
    start.details.update(call)
    start.details.update(Details(inputs=sources, notes=tables.notes))
    with_cases = cases is not None and any(TASKS[task].gives_marginals for task in studies[0].questions)

    with Destination.open(out, baseline).recording(start, with_cases=with_cases) as recorder:

        def keep(results: Mapping[int, Result], details: Details) -> None:
            recorder.keep({number: tables.naming_its_row(each) for number, each in results.items()}, details)

        case_table = tables.case_table(studies[0])
        report = run_studies(studies, chosen, settings, progress, keep)
        report.details.update(Details(inputs=sources, notes=tables.notes_on(studies[0])))
        results = [tables.naming_its_row(result) for result in report.results]
        return recorder.finish(replace(report, results=results, cases=case_table))


def _labels(models: Sequence[Model], networks: Sequence[Network]) -> list[str]:
    """A file's name or the network's own, numbered if an earlier model has it."""
    labels: list[str] = []
    for number, (model, network) in enumerate(zip(models, networks, strict=True), 1):
        choices = numbered_names(labelled(network, model).name, style=" ({})", start=number)
        labels.append(next(label for label in choices if label not in labels))
    return labels
