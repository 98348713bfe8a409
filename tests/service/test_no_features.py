"""Training may leave out every column. The one leaf that is left must work like any tree."""

import pytest
from click.testing import CliRunner

import dtcore
from dtcore.cli import main


@pytest.fixture(params=[(["p", "p", "q"], "p"), ([1.5, 2.5, 5.0], 3.0)])
def expected(request, store):
    """Publishes the model `bare`, and gives its only answer."""
    y, answer = request.param
    store.publish(dtcore.train({"id": [1, 2, 3], "y": y}, "y", ignore=["id"]), "bare")
    return answer


@pytest.mark.parametrize("n_rows", [1, 30])
def test_a_batch(expected, start, n_rows):
    answer = start().post("/models/bare/predict", json={"instances": [{}] * n_rows}).json
    found = [(each["prediction"], each["path"]) for each in answer["predictions"]]
    assert found == [(expected, [])] * n_rows


def test_an_explanation(expected, start):
    answer = start().post("/models/bare/explain", json={"features": {}}).json
    assert (answer["prediction"], answer["contributions"]) == (expected, {})


@pytest.mark.usefixtures("expected")
@pytest.mark.parametrize("shape", [[2], [2, 1]])
def test_tensors_are_refused(start, shape):
    tensor = {"name": "id", "shape": shape, "datatype": "FP64", "data": [1, 2]}
    response = start().post("/v2/models/bare/infer", json={"inputs": [tensor]})
    assert response.status_code == 422
    assert "has 0 features" in response.json["error"]


@pytest.mark.parametrize("n_rows", [0, 2])
def test_a_file(expected, tmp_path, n_rows):
    (file := tmp_path / "rows.csv").write_text("id\n" + "1\n" * n_rows)
    words = ["predict", "bare", str(file), "--explain", "--store", str(tmp_path)]
    lines = CliRunner().invoke(main, words).stdout.splitlines()
    assert [line.split(",")[1] for line in lines] == ["prediction"] + [str(expected)] * n_rows
