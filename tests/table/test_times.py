"""Times of day stay ordered, in every interface."""

from datetime import time

import numpy as np
import pandas as pd
import polars as pl
import pytest

import dtcore
from dtcore import DataError
from dtcore.options import Options
from dtcore.table import read_training
from dtserve import create_app
from tests.table.reading import one_column

TIMES = [time(minutes // 60, minutes % 60) for minutes in range(0, 1440, 20)]
SECONDS = [*range(0, 86_400, 1200), np.nan]
LATE = ["late" if moment.hour >= 17 else "early" for moment in TIMES]


@pytest.mark.parametrize("pattern", ["%H:%M", "%H:%M:%S", "%H:%M:%S.%f", "%I:%M %p", "%I:%M:%S%p"])
def test_a_files_times_are_seconds_since_midnight(saved, pattern):
    cells = [moment.strftime(pattern).removeprefix("0") for moment in TIMES]
    table = read_training(saved(one_column([*cells, "NA"])), "y", Options())
    np.testing.assert_array_equal(table.values, [SECONDS])


@pytest.mark.parametrize("form", [list, pd.Series, pl.Series])
def test_so_are_a_frames(form):
    table = read_training({"x": form([*TIMES, None]), "y": [*LATE, "late"]}, "y", Options())
    np.testing.assert_array_equal(table.values, [SECONDS])


@pytest.fixture(params=["auto", "cart"])
def model(request, tmp_path):
    store = dtcore.Store(tmp_path)
    store.publish(dtcore.train({"at": TIMES, "y": LATE}, "y", algorithm=request.param), "fare")
    return store.load("fare")


def test_a_stored_tree_speaks_in_times(model):
    assert model.predict({"at": ["9:07", "5:01 pm"]}).tolist() == ["early", "late"]
    assert "at <= 16:" in str(model)
    assert "up to 16:" in model.export("svg")
    explained = model.explain({"at": "9:07"})
    assert "is 09:07, which is no later than 16:" in str(explained)
    change = explained["counterfactuals"][0]["changes"]["at"]
    assert model.decide({"at": change})["prediction"] == "late"
    with pytest.raises(DataError, match="holds times, but row 0 holds 900"):
        model.predict({"at": [900]})


def test_callers_send_times_as_they_were_written(model, tmp_path):
    client = create_app(store=tmp_path).test_client()
    answer = client.post("/predict", json={"features": {"at": "5:01 PM"}}).json
    assert answer["prediction"] == "late"
    assert answer["path"][0]["threshold"].startswith("16:")
    assert client.post("/predict", json={"features": {"at": "17:61"}}).status_code == 422
    tensor = {"name": "at", "datatype": "BYTES", "shape": [2], "data": ["9:07", "17:01:30"]}
    answer = client.post("/v2/models/fare/infer", json={"inputs": [tensor]}).json
    assert answer["outputs"][0]["data"] == ["early", "late"]
