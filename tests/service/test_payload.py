"""A model's JSON Schema against /predict itself."""

import pytest
from jsonschema import Draft202012Validator

from dtcore.store import Store
from tests.trees import boolean, build, categorical, date, mean, numeric, split

FEATURES = [
    numeric("x"),
    numeric("a.b", missing_tokens=("-999", "n/a")),
    date("day", missing_tokens=("never",)),
    boolean("flag"),
    categorical("town", "Straße", "a (b)+", "true", "7", missing_tokens=("?",)),
    categorical("code", "Ab", "aB", keep_case=True),
    categorical("rooms", 1, 3),
    categorical("size", 2.5, 3.0),
]
ROW = dict.fromkeys(feature.name for feature in FEATURES)
CELLS = [None, True, False, 0, 1, 3, 3.0, 2.5, 7, -999, -999.0, 1e300, [], {}, "", "3", " 3 "]
CELLS += ["3.0", "2.5", "7", "-999", "N/A", "?", "Never", "TRUE", "false", "STRASSE", "straße "]
CELLS += [
    "A (B)+",
    "a b",
    "Ab",
    "ab",
    "2024-03-31",
    "2024-03-31T14:00+02:00",
    "20240331",
    "3/31/24",
]
BODIES = [
    *({"features": ROW | {name: cell}} for name in ROW for cell in CELLS),
    *({"instances": [ROW | {name: cell}], "unseen": "missing"} for name in ROW for cell in CELLS),
    *({"features": ROW, key: cell} for key in ("explain", "unseen", "key", "x") for cell in CELLS),
    *({"instances": rows} for rows in ([], [1], [{}], [ROW] * 3, [ROW] * 4, ROW)),
    {"instances": [1, {}], "partial": True},
    {"features": {}, "partial": True},
    {"features": ROW | {"extra": 1}},
    {"features": ROW, "instances": []},
    {"features": ROW, "model": None, "version": None},
    {},
    [],
]


@pytest.mark.parametrize("strict", [False, True])
def test_the_schema_accepts_what_predict_accepts(tmp_path, start, strict):
    Store(tmp_path).publish(build(split("x", 5.0, mean(1), mean(2)), FEATURES, numeric("y")), "m")
    client = start(strict=strict, max_rows=3)
    schema = client.get("/models/m/schema").json
    Draft202012Validator.check_schema(schema)
    accepts = Draft202012Validator(schema).is_valid
    disputed = [
        body
        for body in BODIES
        if accepts(body) != (client.post("/predict", json=body).status_code == 200)
    ]
    # To JSON Schema, 3.0 is a whole number.
    assert all(type(body.get("key")) is float for body in disputed), disputed


def test_each_version_has_its_schema(client, store):
    store.publish(build(mean(1), [numeric("x")], numeric("y")), "loans")
    assert client.get("/models/loans/schema?version=2").json["$defs"]["row"]["required"] == ["x"]
    assert "income" in client.get("/models/loans/schema").json["$defs"]["row"]["required"]
