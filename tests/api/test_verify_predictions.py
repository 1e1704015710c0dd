"""Wide tables: a case in each row."""

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import bncheck
from bncheck import reference, tabular
from bncheck.cli import main
from bncheck.errors import InputError
from bncheck.model.network import Network, Variable

AS_PUBLISHED = bncheck.load("alarm")
"""Some of its rows sum to 0.9999999."""
ALARM = Network(AS_PUBLISHED, "alarm")
TARGETS = ["HYPOVOLEMIA", "INTUBATION"]
KETTLE = Network(
    [
        Variable("Cold", ["yes", "no"], [], [0.25, 0.75]),
        Variable("Tea", ["yes", "no"], ["Cold"], [[0.8, 0.2], [0.4, 0.6]]),
    ]
)


@pytest.fixture(scope="module")
def solved():
    """Whole rows, and the posteriors of the targets given the rest."""
    codes = reference.sample(ALARM, 200, seed=1)
    rows = tabular.to_frame(ALARM, codes.copy())
    codes[:, [ALARM.position(name) for name in TARGETS]] = -1
    labels = [f"{name}_{state}" for name in TARGETS for state in ALARM[name].states]
    return rows, pd.DataFrame(reference.posteriors(ALARM, codes, TARGETS).values, columns=labels)


def verdicts(report):
    return [result.verdict for result in report]


FORMATS = {
    "float64": lambda frame: frame * (1 + 1e-13),
    "float32": lambda frame: (frame * (1 + 5e-7)).astype("float32"),
    "float32 widened": lambda frame: (frame * (1 + 5e-7)).astype("float32").astype(float),
    "float32 rounded": lambda frame: (frame * (1 + 5e-7)).round(6),
    "4 decimals": lambda frame: frame.round(4),
    "15 digits": lambda frame: frame.map("{:.15g}".format),
    "3 digits": lambda frame: frame.map("{:.3g}".format),
    "percent": lambda frame: frame.map("{:.2%}".format),
}


@pytest.mark.parametrize("printed", FORMATS.values(), ids=FORMATS)
@pytest.mark.parametrize("as_file", [False, True])
def test_honest_predictions_pass_and_one_bad_cell_fails(solved, tmp_path, printed, as_file):
    rows, right = solved

    def verified(predictions):
        table = rows.drop(columns=TARGETS).join(printed(predictions))
        table.to_csv(tmp_path / "p.csv")
        return bncheck.verify(ALARM, tmp_path / "p.csv" if as_file else table)

    assert verdicts(verified(right)) == ["pass", "pass"]
    bad = right.copy()
    bad.loc[17, "HYPOVOLEMIA_TRUE"] += 0.002
    (failure,) = verified(bad).failures
    assert (failure.row, failure.target, failure.state) == (19 if as_file else 17, "HYPOVOLEMIA", "TRUE")
    assert (failure.questions, failure.failures) == (200, {"wrong: mismatch": 1})


def test_unrounded_float64_is_not_given_float32s_allowance(solved):
    rows, right = solved
    assert verdicts(bncheck.verify(ALARM, right * (1 + 1e-9), cases=rows)) == ["wrong", "wrong"]
    assert bncheck.verify(ALARM, right * (1 + 1e-9), cases=rows, tolerance=1e-8).ok


def test_predictions_that_pandas_has_read_back(solved, tmp_path):
    rows, right = solved
    right.to_csv(tmp_path / "p.csv")
    assert bncheck.verify(ALARM, pd.read_csv(tmp_path / "p.csv"), cases=rows).ok


def test_a_tool_need_not_rescale_the_models_rows(solved):
    rows, right = solved
    report = bncheck.verify(AS_PUBLISHED, right * (1 + 1e-7), cases=rows)
    assert report.ok and "do not quite sum to 1" in report.details["notes"][-1]
    assert not bncheck.verify(AS_PUBLISHED, right * (1 + 1e-4), cases=rows).ok


def test_a_short_figure_among_unrounded_ones_is_wrong(solved):
    rows, right = solved
    bad = right.copy()
    bad.loc[3] = bad.loc[3].round(1)
    assert verdicts(bncheck.verify(ALARM, bad, cases=rows)) == ["wrong", "wrong"]


def test_coarse_predictions_are_no_pass(solved):
    rows, right = solved
    report = bncheck.verify(ALARM, right.round(1), cases=rows)
    assert (report.status, verdicts(report)) == (2, ["inconclusive", "inconclusive"])


def test_a_missing_prediction_is_wrong(solved):
    rows, right = solved
    bad = right.copy()
    bad.iloc[5, 0] = np.nan
    assert [each.failures for each in bncheck.verify(ALARM, bad, cases=rows)] == [{"wrong: nan": 1}, {}]


def test_a_targets_own_column_is_a_label_and_says_so(solved):
    rows, right = solved
    report = bncheck.verify(ALARM, rows.join(right))
    assert report.ok and "read as a label" in report.details["notes"][-1]


def test_an_observed_target_is_evidence_for_the_others():
    table = pd.DataFrame(
        {"Tea": ["yes", "no", None], "Tea=yes": [1, None, 0.5], "Cold=yes": ["0.40", "0.10", "0.25"]}
    )
    report = bncheck.verify(KETTLE, table)
    assert [(each.verdict, each.questions) for each in report] == [("pass", 1), ("pass", 3)]
    assert report.results[0].reason.endswith("It is observed or set in 2 other cases.")
    with pytest.raises(InputError, match="evidence or a label"):
        bncheck.verify(KETTLE, table.assign(**{"Tea=yes": 0.5}))
    with pytest.raises(InputError, match="only repeats"):
        bncheck.verify(KETTLE, pd.DataFrame({"Tea": ["yes"], "Tea=yes": [1.0]}))


def test_a_target_that_every_case_observes_is_not_confirmed(solved):
    rows, _ = solved
    cases = rows.drop(columns="INTUBATION")
    leaked = bncheck.posteriors(ALARM, cases, TARGETS)
    emptied = leaked.copy()
    emptied["HYPOVOLEMIA"] = np.nan
    for predictions in (leaked, emptied):
        report = bncheck.verify(ALARM, predictions, cases=cases)
        found = {result.target: result.verdict for result in report}
        assert (report.status, found) == (2, {"HYPOVOLEMIA": "inconclusive", "INTUBATION": "pass"})
        assert "HYPOVOLEMIA is observed or set in every case" in repr(report)
    assert bncheck.verify(ALARM, leaked[["INTUBATION"]], cases=cases).ok


def test_a_table_of_every_marginal_may_repeat_the_evidence():
    cases = pd.DataFrame({"Tea": ["yes", "no"]})
    report = bncheck.verify(KETTLE, bncheck.posteriors(KETTLE, cases), cases=cases)
    assert report.ok and report.details["notes"][-1].endswith("so not predicted: Tea.")


def test_targets_that_pass_do_not_hide_an_inconclusive_one():
    cases = pd.DataFrame({"smoke": ["yes", "no"]})
    right = bncheck.posteriors("asia", cases, ["dysp", "bronc", "tub"]).round(4)
    assert bncheck.verify("asia", right, cases=cases).ok
    right["tub"] = right["tub"].round(1)
    report = bncheck.verify("asia", right, cases=cases)
    assert (report.status, verdicts(report)) == (2, ["pass", "pass", "inconclusive"])


def test_the_frame_that_posteriors_returns(solved, tmp_path):
    cases = solved[0].drop(columns=TARGETS)
    right = bncheck.posteriors(ALARM, cases, TARGETS)
    right.to_parquet(tmp_path / "p.parquet")
    for predictions in (right, right.reset_index(), tmp_path / "p.parquet"):
        assert verdicts(bncheck.verify(ALARM, predictions, cases=cases)) == ["pass", "pass"]
    assert verdicts(bncheck.verify(ALARM, 1 - right, cases=cases)) == ["wrong", "wrong"]


@pytest.mark.parametrize("label", ["Tea.yes", "P.Tea.yes.", "prob_Tea_yes", "p_tea_yes", "Prob_Tea=yes"])
def test_other_tools_names_for_a_column(tmp_path, label):
    cases = pd.DataFrame({"Cold": ["yes", "no"]})
    for figures, verdict in (([0.8, 0.4], "pass"), ([0.8, 0.5], "wrong")):
        pd.DataFrame({label: figures}).to_csv(tmp_path / "p.csv", index=False)
        assert verdicts(bncheck.verify(KETTLE, tmp_path / "p.csv", cases=cases)) == [verdict]


@pytest.mark.parametrize("label", ["Cold_prob", "p_Cold", "yes_Cold", "Cold.maybe", "risk of cold"])
def test_probabilities_of_a_variable_are_never_ignored(label):
    predictions = pd.DataFrame({"Tea=yes": [0.5], label: 0.123})
    with pytest.raises(InputError, match="name it like Cold=yes"):
        bncheck.verify(KETTLE, predictions, cases=pd.DataFrame({"given": [""]}))


def test_other_columns_of_the_predictions_are_named():
    predictions = pd.DataFrame({"id": ["a"], "Tea=yes": 0.8, "score": 0.3})
    report = bncheck.verify(KETTLE, predictions, cases=pd.DataFrame({"id": ["a"], "Cold": "yes"}))
    assert report.ok and "These columns were ignored: 'score'." in report.details["notes"]
    assert report.results[0].reason == "Tea is right in 1 of 1 case."


@pytest.mark.parametrize("label", ["predicted", "lung_pred", "outcome"])
def test_a_column_of_predicted_states_is_no_misspelt_variable(label):
    predictions, cases = pd.DataFrame({"lung=yes": ["0.10"], label: "no"}), pd.DataFrame({"smoke": ["yes"]})
    assert bncheck.verify("asia", predictions, cases=cases).ok
    assert bncheck.verify("asia", cases.join(predictions)).ok


def test_conditions_and_joints_in_a_wide_table():
    table = pd.DataFrame(
        {
            "Tea": ["yes", None, None],
            "do": ["", "Tea=yes", ""],
            "likelihood": ["", "", "Cold=3,1"],
            "P(Cold=yes)": ["0.40", "0.25", "0.50"],
            "Cold=yes; Tea=no": ["0.00", "0.00", "0.10"],
        }
    )
    assert verdicts(bncheck.verify(KETTLE, table)) == ["pass", "pass"]
    assert verdicts(bncheck.verify(KETTLE, table.drop(columns="likelihood"))) == ["wrong", "wrong"]


def test_impossible_evidence_is_counted():
    table = pd.DataFrame({"either": ["no", "yes"], "lung": "yes", "tub=yes": ["0.0104", "0.0104"]})
    (result,) = bncheck.verify("asia", table)
    assert (result.verdict, result.row, result.failures) == ("undefined", 0, {"undefined: answered": 1})


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({}, "no evidence beside them"),
        ({"Colds": "yes"}, "Did you mean 'Cold'"),
        ({"Cold": "yes", "Tea_nope": 0.2}, "Unknown state 'nope'"),
        ({"Cold": "yes", "Tea=nope": 0.2}, "Unknown state 'nope'"),
        ({"Cold": "yes", "Tea=yes": 0.8}, "Two columns"),
        ({"Cold": "yes", "Tea_no": "high"}, "row 0, column 'Tea_no'"),
        ({"given": "", "do(Cold)": "yes"}, "could change the question"),
        ({"Cold": "yes", "given": "Cold=no"}, "row 0: Cold is yes in its column"),
    ],
)
def test_bad_tables(columns, message):
    with pytest.raises(InputError, match=message):
        bncheck.verify(KETTLE, pd.DataFrame({"Tea_yes": [0.8], **columns}))


@pytest.fixture(scope="module")
def wine():
    """scikit-learn's wine data, as a pgmpy user bins, fits and predicts it."""
    from pgmpy.estimators import BayesianEstimator
    from pgmpy.models import DiscreteBayesianNetwork
    from sklearn.datasets import load_wine

    raw = load_wine(as_frame=True).frame
    data = pd.DataFrame({name: pd.cut(raw[name], 3) for name in ("alcohol", "color_intensity", "hue")})
    data["magnesium"], data["target"] = (raw.magnesium // 30).astype(int), raw.target

    def fitted(rows):
        arcs = [("target", name) for name in data.columns.drop("target")]
        model = DiscreteBayesianNetwork([*arcs, ("alcohol", "color_intensity")])
        estimator = BayesianEstimator(model, rows)
        model.add_cpds(*estimator.get_parameters(prior_type="BDeu", equivalent_sample_size=7, n_jobs=1))
        return model

    model, flipped = fitted(data), fitted(data.assign(target=2 - data.target))
    cases = data.drop(columns="target").sample(40, random_state=0)
    return data, cases, model, flipped


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_a_pgmpy_users_fit_and_predictions(wine):
    data, cases, model, flipped = wine
    fit = bncheck.verify(model, data=data)
    assert fit.ok and fit.details["estimator"]["name"] == "the BDeu prior of weight 7"
    assert bncheck.verify(flipped, data=data).status == 1
    for predictor, status in ((model, 0), (flipped, 1)):
        predictions = predictor.predict_probability(cases)
        assert bncheck.verify(model, predictions, cases=cases).status == status
        assert bncheck.verify(model, cases.join(predictions)).status == status


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("index", [True, False])
def test_a_pgmpy_users_files(wine, tmp_path, monkeypatch, index):
    data, cases, model, flipped = wine
    monkeypatch.chdir(tmp_path)
    bncheck.save(model, "model.json")
    bncheck.save(flipped, "flipped.json")
    predictions = model.predict_probability(cases)
    tables = {"data": data, "cases": cases, "alone": predictions, "beside": cases.join(predictions)}
    for name, table in tables.items():
        table.to_csv(f"{name}.csv", index=index)
    for arguments in ("--data data.csv", "beside.csv", "alone.csv --cases cases.csv"):
        assert CliRunner().invoke(main, f"verify model.json {arguments}").exit_code == 0
        assert CliRunner().invoke(main, f"verify flipped.json {arguments}").exit_code == 1
    assert "BDeu prior of weight 7" in CliRunner().invoke(main, "verify model.json --data data.csv").output
