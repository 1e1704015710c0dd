"""Which case each row of predictions is judged against."""

import numpy as np
import pandas as pd
import pytest

import bncheck
from bncheck.errors import InputError

ASIA = bncheck.load("asia")
ROWS = 12
CASES = pd.DataFrame(
    {
        "smoke": ["yes", "no"] * 6,
        "xray": ["yes", "yes", "no", "no"] * 3,
        "dysp": ["yes"] * 4 + ["no"] * 4 + [None] * 4,
    }
)
RIGHT = bncheck.posteriors(ASIA, CASES, "lung").set_axis(["lung=yes", "lung=no"], axis=1)
NAMES = [f"p{i}" for i in range(ROWS)]
NUMBERS = np.arange(100, 100 + ROWS)
SHUFFLE = [5, 0, 7, 2, 11, 4, 9, 6, 1, 8, 3, 10]


@pytest.fixture(params=["frame", "csv", "parquet"])
def verified(request, tmp_path):
    def saved(table, name):
        if request.param == "frame":
            return table
        path = tmp_path / f"{name}.{request.param}"
        getattr(table, f"to_{request.param}")(path)
        return path

    return lambda predictions, cases: bncheck.verify(ASIA, saved(predictions, "p"), cases=saved(cases, "c"))


def shuffled(table):
    """In another order, which the index does not give away."""
    return table.iloc[SHUFFLE].reset_index(drop=True)


SAME_IDS = {
    "id": ({"id": NAMES}, {"id": NAMES}, "their 'id'"),
    "counting": ({"id": range(ROWS)}, {"id": range(ROWS)}, "their 'id'"),
    "after a site": ({"id": NAMES}, {"site_id": "s", "id": NAMES}, "their 'id'"),
    "any name": ({"subject": NAMES}, {"subject": NAMES}, "their 'subject'"),
    "two names": ({"id": NAMES}, {"PatientID": NAMES}, "their 'id' and the cases' 'PatientID'"),
    "floats": ({"id": NUMBERS * 1.0}, {"id": NUMBERS}, "their 'id'"),
    "zeros": ({"id": NUMBERS}, {"id": [f"00{each}" for each in NUMBERS]}, "their 'id'"),
    "exponents": ({"id": [f"{each}e+03" for each in NUMBERS]}, {"id": NUMBERS * 1000}, "their 'id'"),
    "other notes": ({"subject": NAMES, "note": "x"}, {"subject": NAMES, "note": NAMES}, "their 'subject'"),
    "two columns": (
        {"patient_id": NUMBERS // 2, "visit": NUMBERS % 2},
        {"patient_id": NUMBERS // 2, "visit": NUMBERS % 2},
        "their 'patient_id' and 'visit'",
    ),
}


@pytest.mark.parametrize(("ours", "theirs", "words"), SAME_IDS.values(), ids=SAME_IDS)
def test_ids_pair_the_rows_in_any_order(verified, ours, theirs, words):
    cases = CASES.assign(**theirs)
    report = verified(shuffled(RIGHT.assign(**ours)), cases)
    assert report.ok and report.results[0].questions == ROWS
    assert report.details["notes"][0] == f"Predictions were paired with cases by {words}."
    assert verified(RIGHT.assign(**ours), shuffled(cases)).ok
    assert verified(
        RIGHT.assign(**{name: shuffled(pd.DataFrame(ours))[name] for name in ours}), cases
    ).failures


@pytest.mark.parametrize(
    "index",
    [
        CASES.index,
        pd.Index(NAMES),
        pd.Index(NAMES, name="subject"),
        pd.date_range("2024-01-01", periods=ROWS),
        pd.MultiIndex.from_arrays([NUMBERS // 2, NUMBERS % 2], names=["patient", "visit"]),
    ],
)
def test_an_index_pairs_the_rows(verified, index):
    predictions, cases = RIGHT.set_axis(index), CASES.set_axis(index)
    assert verified(predictions.iloc[SHUFFLE], cases).ok
    assert verified(RIGHT.set_axis(index[SHUFFLE]), cases).failures
    with pytest.raises(InputError, match="Cases with no prediction"):
        verified(predictions.iloc[::2], cases)


@pytest.mark.parametrize(
    ("rows", "ids", "message"),
    [
        (range(3), NAMES[:3], "Cases with no prediction: 'p3', 'p4', 'p5', 'p6', 'p7' and 4 more"),
        ([0] * ROWS, ["p0"] * ROWS, "no prediction: 'p1'.*Repeated in the predictions: 'p0'"),
        ([*range(ROWS), 4], [*NAMES, "p4"], r"one to one\. Repeated in the predictions: 'p4'"),
        (range(ROWS), [*NAMES[1:], "p12"], r"no prediction: 'p0'\. Predictions with no case: 'p12'"),
        (range(ROWS), [None, *NAMES[-2::-1]], r"no prediction: 'p11'\. Predictions with no case: ''"),
    ],
)
@pytest.mark.parametrize("label", ["id", "PatientID"])
def test_each_case_needs_exactly_one_prediction(verified, rows, ids, message, label):
    with pytest.raises(InputError, match=message):
        verified(RIGHT.iloc[list(rows)].assign(id=ids), CASES.assign(**{label: NAMES}))


@pytest.mark.parametrize(("ours", "theirs"), [("id", "id"), ("id", "PatientID"), ("subject", "subject")])
def test_ids_that_are_off_by_one(verified, ours, theirs):
    with pytest.raises(InputError, match=r"no prediction: '0'\. Predictions with no case: '12'"):
        verified(RIGHT.assign(**{ours: range(1, ROWS + 1)}), CASES.assign(**{theirs: range(ROWS)}))


def test_a_shared_column_of_ids_with_none_in_common(verified):
    with pytest.raises(InputError, match="Predictions with no case: '100'"):
        verified(RIGHT.assign(patient_id=NUMBERS), CASES.assign(PatientID=NAMES))


IN_ORDER = {
    "no ids": (RIGHT, CASES),
    "only the cases have ids": (RIGHT, CASES.assign(id=NAMES)),
    "only the predictions have ids": (RIGHT.assign(id=NAMES), CASES),
    "R counts from 1": (RIGHT.set_axis(range(1, ROWS + 1)), CASES),
    "the cases are a split": (RIGHT, CASES.set_axis(range(0, 2 * ROWS, 2))),
    "the cases were renumbered": (RIGHT.set_axis(range(0, 2 * ROWS, 2)), CASES),
    "a model's id": (RIGHT.assign(model_id=7), CASES.assign(id=range(ROWS))),
    "a site's id": (RIGHT.assign(site_id=NUMBERS // 4), CASES.assign(site_id=NUMBERS // 4)),
    "a bootstrap": (RIGHT.set_axis(NUMBERS // 2), CASES.set_axis(NUMBERS // 2)),
}


@pytest.mark.parametrize(("predictions", "cases"), IN_ORDER.values(), ids=IN_ORDER)
def test_rows_that_no_id_tells_apart_are_paired_in_order(verified, predictions, cases):
    report = verified(predictions, cases)
    assert report.ok and "paired with cases in order" in report.details["notes"][0]


def test_ids_that_the_cases_repeat_must_still_agree(verified):
    with pytest.raises(InputError, match=r"not for the cases.*Repeated in the cases.*'50'"):
        verified(RIGHT.assign(id=NUMBERS[::-1] // 2), CASES.assign(id=NUMBERS // 2))


def test_row_numbers_do_not_choose_between_two_pairings(verified):
    with pytest.raises(InputError, match="paired in two ways"):
        verified(RIGHT, CASES.iloc[SHUFFLE])
    with pytest.raises(InputError, match="1 row of predictions for 12 cases"):
        verified(RIGHT.head(1), CASES)


def test_a_parquet_file_saved_without_its_index_has_none(tmp_path):
    CASES.iloc[SHUFFLE].to_parquet(tmp_path / "c.parquet", index=False)
    assert bncheck.verify(ASIA, RIGHT.iloc[SHUFFLE], cases=tmp_path / "c.parquet").ok
