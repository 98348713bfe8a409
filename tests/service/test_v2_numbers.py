"""Reading numbers straight into arrays, against parsing the whole text."""

import json
import random

import pytest

from dtcore.model.blocks import as_json
from dtserve.errors import ApiError
from dtserve.messages import parse_json
from dtserve.v2 import numbers
from tests import trees

ODD = ["null", "true", '"]"', "[1]", "{}", "", "01", "1.", "1e999", "-0", "9" * 19, "9" * 30]
ODD += ["null,7e21", "1null", "null1", "nullnull", "nul"]


def whole(text):
    sent, arrays = numbers.parse_request(text)
    for index, array in arrays.items():
        sent["inputs"][index]["data"] = as_json(array)
    return sent


def outcome(parse, text):
    try:
        inputs = parse(text)["inputs"]
    except ApiError as error:
        return str(error)
    as_float = {"FP32": lambda cell: float(cell) if type(cell) is int else cell}
    return [list(map(as_float.get(one["datatype"], repr), one["data"])) for one in inputs]


@pytest.mark.parametrize("odd", ["1", *ODD])
@pytest.mark.parametrize("datatype", ["FP32", "INT64"])
def test_the_result_is_that_of_a_plain_parser(monkeypatch, odd, datatype):
    monkeypatch.setattr(numbers, "_PIECE_BYTES", 1)
    draw = random.Random(0)
    cells = [repr(draw.random() * 10.0 ** draw.randint(-300, 300)) for _ in range(60)]
    for place in 0, 40, 60:
        data = ",".join([*cells[:place], odd, *cells[place:]])
        one = f'{{"datatype": "{datatype}", "x\\"data": [{data}], "data": [{data}]}}'
        text = f'{{"inputs": [{one}, {one}]}}'.encode()
        assert outcome(whole, text) == outcome(parse_json, text)
        if (odd, datatype) in (("1", "FP32"), ("null", "FP32")):
            assert list(numbers.parse_request(text)[1]) == [0, 1]


def test_a_long_tensor_is_answered_and_checked_like_a_short_one(store, start):
    store.publish(trees.chain(5), "chain")
    client, values = start(), [n / 100 for n in range(600)]

    def infer(**changes):
        tensor = {"name": "x", "datatype": "FP32", "shape": [600], "data": values} | changes
        return client.post("/v2/models/chain/infer", data=json.dumps({"inputs": [tensor]})).json

    rows = client.post("/models/chain/predict", json={"instances": [{"x": x} for x in values]})
    expected = [answer["prediction"] for answer in rows.json["predictions"]]
    assert infer()["outputs"][0]["data"] == expected
    assert "but 600 elements" in infer(shape=[599])["error"]
    assert "either 'data' or" in infer(parameters={"binary_data_size": 0})["error"]
