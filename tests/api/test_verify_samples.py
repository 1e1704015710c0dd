"""A table of samples against its model."""

import numpy as np
import pytest
from click.testing import CliRunner

import bncheck
from bncheck import reference, tabular
from bncheck.cli import main
from bncheck.errors import ImpossibleEvidence, InputError

ASIA = bncheck.load("asia")
ROWS = 5000


def drawn(network=ASIA):
    return tabular.to_frame(ASIA, reference.sample(network, ROWS, seed=3))


def status(samples, **keywords):
    return bncheck.verify(ASIA, samples=samples, **keywords).status


def test_order_and_grouping_are_no_fault():
    rows = drawn()
    assert status(rows) == status(rows.sort_values(list(rows.columns))) == 0
    assert status(rows.astype(str).value_counts().rename("_weight").reset_index()) == 0
    assert "once in 10,000 files" in bncheck.verify(ASIA, samples=rows).details["notes"][0]


def test_another_distribution_fails():
    rows = drawn()
    assert status(rows.assign(dysp=np.random.default_rng(0).permutation(rows.dysp))) == 1


def test_too_few_rows_are_no_pass():
    assert status(drawn().head(20)) == 2


@pytest.mark.parametrize("how", ["given", "do"])
def test_fixed_variables_alone_are_no_pass(how):
    fixed = {"smoke": "yes"}
    rows = drawn(ASIA.do(fixed))
    assert status(rows[["smoke"]], **{how: fixed}) == 2
    assert status(rows[["smoke", "lung"]], **{how: fixed}) == 0
    assert status(drawn()[["smoke"]], **{how: fixed}) == 1


def test_a_variable_that_the_fixed_ones_determine_is_not_random():
    fixed = {"lung": "yes", "tub": "no"}
    assert status(drawn(ASIA.do(fixed))[["either"]], do=fixed) == 2


def test_seeing_and_setting_are_told_apart():
    fixed = {"bronc": "yes"}
    seen = tabular.to_frame(ASIA, reference.conditional_sample(ASIA, fixed, ROWS, 3))
    forced = drawn(ASIA.do(fixed))
    assert [status(seen, given=fixed), status(seen, do=fixed), status(seen)] == [0, 1, 1]
    assert [status(forced, given=fixed), status(forced, do=fixed), status(forced)] == [1, 0, 1]
    assert status(seen.drop(columns="bronc"), given=fixed) == 0
    assert status(drawn(), given=fixed) == status(drawn(), do=fixed) == 1


def test_a_soft_intervention():
    rows = drawn(ASIA.do({"bronc": [0.9, 0.1]}))
    assert [status(rows, do={"bronc": [0.9, 0.1]}), status(rows, do={"bronc": [0.8, 0.2]})] == [0, 1]


@pytest.mark.parametrize(("option", "expected"), [("--do=bronc=0.9,0.1", 0), ("--given=bronc=yes", 1)])
def test_the_command(tmp_path, option, expected):
    drawn(ASIA.do({"bronc": [0.9, 0.1]})).to_csv(tmp_path / "rows.csv")
    ran = CliRunner().invoke(main, ["verify", "asia", "--samples", str(tmp_path / "rows.csv"), option])
    assert ran.exit_code == expected and "once in 10,000" in " ".join(ran.output.split())


def test_likelihood_weighting():
    fixed = {"bronc": "yes"}
    rows = drawn(ASIA.do(fixed))
    weights = np.where(rows.smoke == "yes", 0.6, 0.3)
    assert status(rows.assign(_weight=weights), given=fixed) == 0
    assert status(rows.assign(_weight=weights / weights.sum()), given=fixed) == 0
    assert status(rows.assign(_weight=1 - weights), given=fixed) == 1
    with pytest.raises(InputError, match="name the evidence with --given"):
        status(rows.assign(_weight=weights))


def test_a_variable_may_be_left_out_with_its_descendants():
    report = bncheck.verify(ASIA, samples=drawn().drop(columns="xray"))
    assert report.ok and report.details["notes"][-1].endswith("not judged: xray.")
    with pytest.raises(InputError, match="no column for smoke"):
        status(drawn().drop(columns="smoke"))


def test_bad_samples():
    rows = drawn()
    with pytest.raises(InputError, match="name it _weight"):
        status(rows.assign(weight=0.5))
    with pytest.raises(InputError, match="could change the question"):
        status(rows.assign(do="smoke=yes"))
    with pytest.raises(ImpossibleEvidence):
        status(rows, given={"either": "no", "lung": "yes"})
    with pytest.raises(InputError, match="row 7, column 'tub'"):
        status(rows.assign(tub=rows.tub.mask(rows.index == 7)))
