"""What a model tells of the people in its training table."""

import json
import uuid
from datetime import date, timedelta

import jsonschema
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import dtcore
from dtcore.cli import main
from dtcore.model.format import dumps, loads
from dtcore.store.compatibility import differences
from dtserve import create_app

N_PEOPLE = 80
WHO = np.arange(4 * N_PEOPLE) % N_PEOPLE
DIGITS = np.random.default_rng(0).integers(10**17, 10**18, N_PEOPLE).astype(str).tolist()
ADDRESSES = {
    "e-mail": lambda d: f"p{d[:5]}@example.org",
    "named e-mail": lambda d: f"Ann <a.{d[:5]}@mail.example.org>",
    "phone": lambda d: f"({d[:3]}) {d[3:6]}-{d[6:10]}",
    "local phone": lambda d: f"555-{d[:4]}",
    "foreign phone": lambda d: f"+44 20 {d[:4]} {d[4:8]}",
    "iban": lambda d: f"DE{d[:2]} {d[2:6]} {d[6:10]} {d[10:14]} {d[14:]} 00",
    "card": lambda d: f"4{d[:3]}-{d[3:7]}-{d[7:11]}-{d[11:15]}",
    "social security": lambda d: f"{d[:3]}-{d[3:5]}-{d[5:9]}",
    "national insurance": lambda d: f"QQ {d[:2]} {d[2:4]} {d[4:6]} C",
    "resident": lambda d: f"{d[:17]}X",
    "padded": lambda d: f"0{d[:9]}",
    "uuid": lambda d: str(uuid.uuid5(uuid.NAMESPACE_OID, d)),
    "whole card": lambda d: int(f"4{d[:15]}"),
    "whole national": lambda d: int(d[-9:]),
    "whole phone": lambda d: int(f"139{d[:8]}"),
}
NO_ADDRESSES = {
    "seconds": lambda d: 1_600_000_000 + int(d[:8]),
    "milliseconds": lambda d: 1_600_000_000_000 + int(d[:11]),
    "compact times": lambda d: int(f"2024031{d[0]}0{d[1]}1{d[2]}2{d[3]}"),
    "round amounts": lambda d: int(d[:6]) * 1000,
    "spread amounts": lambda d: int(d[: 5 + int(d[-1]) % 7]),
    "bands": lambda d: f"{d[:2]}000-{d[:2]}999",
    "products": lambda d: f"SKU-{d[:4]}",
}


def people(**more):
    """Four rows for each person, whose class follows from x alone."""
    x = np.random.default_rng(1).random(len(WHO)).round(3)
    return pd.DataFrame({"x": x, **more, "y": np.where(x > 0.5, "yes", "no")})


def cells(spell):
    return [spell(DIGITS[person]) for person in WHO]


def served(model, folder):
    dtcore.Store(folder).publish(model, "m")
    return create_app(store=folder).test_client()


@pytest.mark.parametrize("kind", ADDRESSES)
def test_addresses_are_left_out_and_group_the_rows_under_any_heading(kind, tmp_path):
    frame = people(field=cells(ADDRESSES[kind]))
    frame.loc[3, "field"] = None
    frame.to_csv(tmp_path / "people.csv", index=False)
    for data in (frame, tmp_path / "people.csv"):
        made = dtcore.train(data, "y", algorithm="cart", folds=2).tree.provenance
        assert made.ignored == [{"name": "field", "reason": "identifier"}]
        assert made.scoring["group"] == "field"


def test_ignored_addresses_still_group_the_rows():
    frame = people(field=cells(ADDRESSES["e-mail"]))
    model = dtcore.train(frame, "y", algorithm="cart", folds=2, ignore=["field"])
    assert model.tree.provenance.scoring["group"] == "field"


@pytest.mark.parametrize("kind", NO_ADDRESSES)
def test_other_long_values_stay_features(kind):
    model = dtcore.train(people(field=cells(NO_ADDRESSES[kind])), "y", algorithm="cart")
    assert [feature["name"] for feature in model.features] == ["x", "field"]


@pytest.mark.parametrize("algorithm", ["auto", "cart", "c45", "id3"])
def test_an_untested_column_keeps_no_labels_and_takes_any_value(algorithm, tmp_path):
    # In CART the holder is a perfect surrogate for x.
    frame = pd.DataFrame({"x": WHO % 2, "holder": [f"Zq{n}" for n in WHO], "y": WHO % 2 == 0})
    frame["serial"] = np.arange(len(WHO)) % 7
    model = dtcore.train(frame, "y", algorithm=algorithm)
    client = served(model, tmp_path)
    pages = [client.get(f"/models/m{route}") for route in ("", "/schema", "/tree")]
    shown = CliRunner().invoke(main, ["show", "m", "--store", str(tmp_path)]).output
    assert {page.status_code for page in pages} == {200}
    assert "holder" in shown
    assert not any(
        "Zq" in text for text in (dumps(model.tree).decode(), shown, *(p.text for p in pages))
    )

    rows = [{"x": 0, "holder": value, "serial": 1} for value in ("new", 7, True, None)] * 30
    jsonschema.validate({"instances": rows[:4]}, pages[1].json)
    for sent in (rows[:4], rows):
        answers = client.post("/models/m/predict", json={"instances": sent}).json["predictions"]
        assert {(a["prediction"], bool(a.get("warnings"))) for a in answers} == {(True, False)}
    assert client.post("/models/m/explain", json={"features": rows[0]}).status_code == 200
    inputs = client.get("/v2/models/m").json["inputs"]
    tensors = [one | {"shape": [1], "data": [rows[0][one["name"]]]} for one in inputs]
    assert client.post("/v2/models/m/infer", json={"inputs": tensors}).json["outputs"][0]["data"][0]
    assert model.predict(pd.DataFrame(rows)).all()
    strangers = frame.assign(holder="new")
    assert model.evaluate(strangers, unseen="reject") == model.evaluate(frame, unseen="reject")


def test_promotion_minds_only_a_feature_that_stops_taking_any_value():
    def tree(prefix, n_values):
        holders = [f"{prefix}{n % n_values}" for n in WHO]
        return dtcore.train(people(holder=holders), "y", algorithm="cart").tree

    listing, open_one = tree("a", 5), tree("b", 70)
    assert differences(listing, open_one) == differences(open_one, tree("c", 70)) == []
    assert "took any value" in differences(open_one, listing)[0]


@pytest.mark.parametrize(("at", "change"), [(0, {"open": True}), (1, {"categories": ["a"]})])
def test_a_file_that_opens_another_kind_of_feature_is_refused(at, change):
    model = dtcore.train(people(holder=[f"Zq{n}" for n in WHO]), "y", algorithm="cart")
    stored = json.loads(dumps(model.tree))
    stored["features"][at] |= change
    with pytest.raises(dtcore.ModelError, match="lists no categories"):
        loads(json.dumps(stored).encode())


@pytest.mark.parametrize(
    ("labels", "suggests"),
    [
        ([f"p{n}@example.org" for n in range(3)], False),
        ([f"Ann Smith {n}" for n in range(60)], False),
        (["owner", "tenant"], True),
    ],
)
def test_a_stored_model_suggests_nobody_elses_label(labels, suggests, tmp_path):
    model = dtcore.train(people(field=["owner"] * len(WHO)), "y", algorithm="cart")
    stored = json.loads(dumps(model.tree)) | {"format_version": 1}
    stored.pop("event", None)
    stored["features"][1] |= {"categories": labels, "typical": labels[0]}
    client = served(loads(json.dumps(stored).encode()), tmp_path)
    reply = client.post("/models/m/predict", json={"features": {"x": 1, "field": labels[0] + "x"}})
    assert reply.status_code == 422
    assert ("Did you mean" in reply.text) == suggests


def test_no_range_or_typical_value_is_a_persons_own():
    rng = np.random.default_rng(2)
    table = {
        "salary": [*rng.integers(21_000, 90_000, 100).tolist(), 1_234_567],
        "change": rng.normal(size=101).tolist(),
        "born": [date(1950, 1, 2) + timedelta(int(n)) for n in rng.integers(0, 20_000, 101)],
        "claim": rng.gamma(1, 900, 101).round(2).tolist(),
    }
    stored = json.loads(dumps(dtcore.train(table, "claim", algorithm="cart", max_depth=1).tree))
    for feature in (*stored["features"], stored["target"]):
        values = sorted(v.isoformat() if isinstance(v, date) else v for v in table[feature["name"]])
        assert feature["min"] < values[0] < values[-1] < feature["max"]
        assert values[25] < feature["typical"] < values[75]
        assert feature["typical"] not in values
    assert (stored["features"][0]["min"], stored["features"][0]["max"]) == (0, 1_400_000)


@pytest.mark.parametrize(
    "values",
    [
        [-1.7e308, 1.79e308],
        [5e-324, 1e-323],
        [0.1, 0.1],
        [1, 1 + 2**-52],
        [date(1001, 2, 3), date.max],
    ],
)
def test_a_rounded_range_holds_extreme_values(values):
    model = dtcore.train({"x": values, "y": ["a", "b"]}, "y", algorithm="cart")
    feature = loads(dumps(model.tree)).features[0].summary()
    low, high = (v.isoformat() if isinstance(v, date) else v for v in values)
    assert feature["min"] <= low <= high <= feature["max"]


@pytest.mark.parametrize(("low", "high"), [(10**8, 9 * 10**8), (5 * 10**7, 6 * 10**7)])
def test_large_amounts_are_told_from_long_numbers_by_their_heading(tmp_path, low, high):
    amounts = ["premium", "claim_paid", "Principal", "house price"]
    numbers = ["payment_no", "deposit account", "sales phone", "a"]
    values = low + np.random.default_rng(2).choice(high - low, len(WHO), replace=False)
    people(**dict.fromkeys(amounts + numbers, values)).to_csv(tmp_path / "t.csv", index=False)
    with pytest.warns(dtcore.DataWarning, match="identifier"):
        model = dtcore.train(tmp_path / "t.csv", "y", algorithm="cart", prune="none")
    assert [feature["name"] for feature in model.features] == ["x", *amounts]
