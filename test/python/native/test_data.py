import datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal

import pplc

TOWNS = ["g10", "Örebro", "g2", "NA", "g2"]


@pytest.mark.parametrize(
    "source",
    [
        {"town": TOWNS},
        {"town": np.array(TOWNS)},
        np.array([(town,) for town in TOWNS], dtype=[("town", "U9")]),
        pd.DataFrame({"town": TOWNS}, index=[5, 4, 3, 2, 1]),
        pl.DataFrame({"town": TOWNS}),
        pl.DataFrame({"town": TOWNS}, schema={"town": pl.Categorical}),
    ],
)
def test_words_become_labels_as_in_a_file(source):
    data = pplc.as_data(source)
    assert data.labels("town") == ["g2", "g10", "NA", "Örebro"]
    assert_array_equal(data["town"], [1, 3, 0, 2, 0])
    assert data["town_count"].item() == 4


def test_categories_keep_their_numbers():
    data = pplc.as_data(pd.DataFrame({"id": pd.Categorical([30, 10], categories=[30, 20, 10])}))
    assert data.labels("id") == ["30", "20", "10"]
    assert_array_equal(data["id"], [0, 2])


def test_only_ordered_categories_serve_as_numbers():
    def model(data):
        slope = pplc.sample("slope", pplc.distributions.Normal(0, 1))
        pplc.factor("fit", slope * data["dose"])

    levels = ["low", "high"]
    for dose in (
        pd.Categorical(levels, levels, ordered=True),
        pl.Series(levels, dtype=pl.Enum(levels)),
    ):
        assert pplc.compile(model, {"dose": dose}).log_density_and_gradient([0.0])[1] == [1]
    with pytest.raises(pplc.Error, match="dose"):
        pplc.compile(model, {"dose": levels})


@pytest.mark.parametrize(
    "column",
    [
        pd.array([1, None], dtype="Int64"),
        pd.Series([True, None], dtype="boolean"),
        pl.Series([1, None]),
        pl.Series([True, None]),
    ],
)
def test_a_missing_number_is_nan(column):
    assert_array_equal(pplc.as_data({"y": column})["y"], [1, np.nan])


@pytest.mark.parametrize("table", [pd.DataFrame, pl.DataFrame])
def test_a_bad_column_is_an_error_only_when_it_is_read(table):
    data = pplc.as_data(
        table({"day": [datetime.datetime(2020, 1, 1)] * 2, "town": ["a", None], "y": [1, 2]})
    )
    assert_array_equal(data["y"], [1, 2])
    with pytest.raises(pplc.Error, match="'day' cannot be read: it holds datetime"):
        data["day"]
    with pytest.raises(pplc.Error, match="column 'town', position 1"):
        data["town"]


def test_a_missing_key_is_a_key_error_that_names_the_nearest():
    with pytest.raises(KeyError, match="height"):
        pplc.as_data({"height": 1})["hieght"]
