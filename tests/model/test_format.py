import json
import math
import random
from dataclasses import replace
from importlib.resources import files
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from dtcore.errors import ModelError
from dtcore.model import format
from dtcore.model.answers import decide
from dtcore.model.nodes import BLEND, PRESENCE
from dtcore.model.tree import Provenance
from tests import trees
from tests.trees import assert_same_tree, build, categorical, leaf, mean, numeric, split

SCHEMA = json.loads(files(format).joinpath("schema.json").read_bytes())
VALIDATOR = Draft202012Validator(SCHEMA)
FROZEN = Path(__file__).with_name("format-1.json")
GONE = object()


def every_feature():
    """A tree that uses each member of format 1."""
    colours = [["blue"], ["red"], ["白"]]
    blend = split("colour", colours, leaf(1.5, 2), leaf(0, 0), leaf(4, 0), fallback=BLEND)
    shrunk = leaf(0, 8, probabilities=(0.1, 0.9))
    member = split("member", [[False], [True]], shrunk, leaf(6, 1), fallback=1, learned=True)
    stand_ins = [trees.surrogate("x", 0.1, flipped=True), trees.surrogate("code", [[10], [1, 2]])]
    presence = split("count", PRESENCE, member, leaf(3, 0))
    root = split("opened", 19_000.5 * trees.DAY, blend, presence, surrogates=stand_ins)
    provenance = Provenance(
        *("auto", "ccp", "gini", 26, "ab" * 32),
        options={"ignore": ["id"], "max_depth": 3},
        method={"alpha": 0.01},
        ignored=[{"name": "id", "reason": "asked for"}],
        scores={"accuracy": 0.75, "auc": math.nan},
        scoring={"method": "test", "rows": 8},
        pruning_path=[{"alpha": 0.0, "leaves": 6, "risk": 0.1}],
    )
    target = categorical("default", "no", "yes")
    tree = build(root, trees.FEATURES, target, provenance=provenance, cutoff=(1, 0.3), fixed=("x",))
    return replace(tree, event=1)


def edited(document, path, value):
    *way, last = (int(key) if key.isdigit() else key for key in path.split("."))
    owner = document
    for key in way:
        owner = owner[key]
    if value is GONE:
        del owner[last]
    else:
        owner[last] = value
    return document


def places(value, path=""):
    members = value.items() if isinstance(value, dict) else enumerate(value)
    for key, member in members:
        yield f"{path}{key}"
        if isinstance(member, dict | list):
            yield from places(member, f"{path}{key}.")


def assert_answers(tree):
    assert math.isfinite(sum(tree.importances.values()))
    example = {f.name: None if f.typical is None else f.decode(f.typical) for f in tree.features}
    for row in (example, dict.fromkeys(example)):
        answer = decide(tree, row)
        assert 0 <= answer["leaf"] < tree.n_nodes
        json.dumps([answer, [f.summary() for f in tree.features]], allow_nan=False)


@pytest.mark.parametrize("task", ["classification", "regression"])
@pytest.mark.parametrize("style", ["cart", "c45", "auto"])
def test_a_tree_comes_back_bit_for_bit_and_its_file_fits_the_schema(task, style):
    for seed in range(12):
        tree = trees.random_tree(seed, seed, task=task, style=style)
        data = format.dumps(tree)
        assert_same_tree(format.loads(data), tree)
        assert format.dumps(format.loads(data)) == data
        VALIDATOR.validate(json.loads(data))


def test_a_file_of_format_1_opens_in_every_release():
    assert_same_tree(format.read(FROZEN), every_feature())
    saved = json.loads(format.dumps(format.read(FROZEN)))
    assert saved == json.loads(FROZEN.read_bytes()) | {"format_version": 2, "event": "yes"}
    Draft202012Validator.check_schema(SCHEMA)
    VALIDATOR.validate(json.loads(FROZEN.read_bytes()))


def test_each_node_has_a_line_in_the_users_own_words():
    lines = format.dumps(every_feature()).decode().splitlines()
    nodes = [json.loads(line.rstrip(",")) for line in lines if line.startswith('{"id"')]
    assert [node["id"] for node in nodes] == list(range(10))
    assert nodes[0]["split"]["threshold"] == "2022-01-08T12:00:00Z"
    assert nodes[1]["split"]["categories"] == [["blue"], ["red"], ["白"]]
    assert nodes[2]["split"] == {"feature": "count", "present": True, "gain": 0.1}
    assert [node["id"] for node in nodes if "probabilities" in node] == [4, 8]


@given(st.floats(allow_nan=False, allow_infinity=False), st.floats(-6e10, 2.5e11))
def test_numbers_and_dates_keep_every_bit(number, seconds):
    root = split("x", number, mean(1.0), split("d", seconds, mean(2.0), mean(3.0)))
    tree = build(root, [numeric("x"), trees.date("d", seconds, seconds)], numeric("y"))
    found = format.loads(format.dumps(tree))
    assert found.nodes.threshold.tolist() == [number, seconds]
    assert found.features == tree.features


@given(st.lists(st.text() | st.just('"nodes": [\n,\n'), min_size=2, max_size=4, unique=True))
def test_any_text_can_be_a_name_or_a_label(texts):
    root = split(texts[0], [texts[:1], texts[1:]], leaf(1, 0), leaf(0, 1))
    tree = build(root, [categorical(texts[0], *texts)], categorical(texts[1], *texts[:2]))
    assert_same_tree(format.loads(format.dumps(tree)), tree)


def test_depth_is_no_obstacle():
    tree = trees.chain(3000)
    assert_same_tree(format.loads(format.dumps(tree)), tree)


@pytest.mark.parametrize(
    "resave",
    [
        lambda data: data.replace(b"\n", b"\r\n"),
        lambda data: b"\xef\xbb\xbf" + data,
        lambda data: data.rstrip(),
        lambda data: data.replace(b',"samples"', b',\n"samples"'),
        lambda data: data.replace(b'},\n{"id":5', b'}, {"id":5'),
        lambda data: json.dumps(json.loads(data), indent=0).encode() + b"\n",
        lambda data: json.dumps(json.loads(data), indent=2, sort_keys=True).encode(),
    ],
)
def test_layout_does_not_matter(resave):
    tree = trees.random_tree(1, style="cart")
    assert_same_tree(format.loads(resave(format.dumps(tree))), tree)


@pytest.mark.parametrize("last", ["features", "fixed", "nodes"])
def test_any_list_may_end_the_file(last):
    document = json.loads(FROZEN.read_bytes())
    document[last] = document.pop(last)
    data = json.dumps(document, indent=0).encode() + b"\n"
    assert_same_tree(format.loads(data), every_feature())


def test_a_huge_number_in_place_of_a_node_is_named():
    data = FROZEN.read_bytes().replace(b'{"id":7', b'1e999,\n{"id":7')
    with pytest.raises(ModelError, match="Node 7: It must be an object"):
        format.loads(data)


def test_whole_floats_may_lose_their_point():
    root = split("size", [[1.0], [2.5]], mean(1.0), mean(2.0))
    tree = build(root, [categorical("size", 1.0, 2.5)], numeric("y"))
    data = format.dumps(tree).replace(b"1.0,", b"1,").replace(b"1.0]", b"1]")
    assert_same_tree(format.loads(data), tree)


@pytest.mark.parametrize(
    ("path", "value", "message"),
    [
        ("format_version", 3, "has format 3.*Upgrade"),
        ("format_version", GONE, "not a model file"),
        ("task", "regression", "target is categorical"),
        ("target.categories", ["no", "no"], "Target.*'no' is listed more than once"),
        ("features.1.name", "x", "feature 'x' is listed more than once"),
        ("features.0.min", 6, r"Feature 0 \('x'\): 'min' is above 'max'"),
        ("features.2.max", 1e300, "'opened'.*years 1 to 9999"),
        ("features.3.categories.0", 1, "'colour'.*all text"),
        ("features.3.typical", "pink", "'pink' is not a category of 'colour'"),
        ("fixed", ["z"], "'z', which is not a feature"),
        ("cutoff.class", "maybe", "Cutoff: 'maybe'"),
        ("cutoff.probability", 1.5, "Cutoff: 'probability'"),
        ("training.method", json.loads('{"a":' * 20 + "1" + "}" * 20), "nested"),
        ("nodes", [], "no nodes"),
        ("nodes.9", GONE, "Node 6: A child is dangling"),
        ("nodes.3.id", 4, "Node 3: Its 'id' is 4"),
        ("nodes.2.children.0", 0, "Node 2: .*cycle"),
        ("nodes.2.children.0", 2, "Node 2: .*cycle"),
        ("nodes.2.children.0", 5, "Node 2: Its child 5 has a parent already"),
        ("nodes.2.children.1", 99, "Node 2: Its child 99 is dangling"),
        ("nodes.2.children", [6], "Node 2: 'children' must be a list of length >= 2"),
        ("nodes.2.children", GONE, "Node 2: .*two or more"),
        ("nodes.2.children.1", None, "Node 2: An item of 'children' must be a whole number"),
        ("nodes.7.children", [], "Node 7: 'children' must be a list of length >= 2"),
        ("nodes.7.surrogates", [], "Node 7: .*two or more"),
        ("nodes.7", 3, "Node 7: It must be an object"),
        ("nodes.0.surrogates.1.reversed", False, "Node 0: Surrogate 1: 'reversed' does not belong"),
        ("nodes.1.split.categories.1", "red", "Node 1: An item of 'categories' must be a list"),
        ("nodes.2.otherwise.child", 6, "Node 2: A 'present' test"),
        ("nodes.0.children", [1, 2, 3], "Node 0: .*2 outcomes, not 3"),
        ("nodes.0.otherwise.child", 3, "Node 0: 'child' must be one of the node's children"),
        ("nodes.0.otherwise", {"via": "blend"}, "Node 0: .*no surrogates"),
        ("nodes.0.split.feature", "z", "Node 0: 'z' is not one of the model's features"),
        ("nodes.0.split.feature", "colour", "Node 0: 'categories' is missing"),
        ("nodes.1.split.feature", "code", "Node 1: 'blue' is not a category of 'code'"),
        ("nodes.1.split.categories", [["blue"], ["red"]], "Node 1: .*each of 3 children"),
        ("nodes.1.split.categories", [[], [], []], "Node 1: 'categories'"),
        ("nodes.1.split.categories.1.0", "blue", "Node 1: .*'blue' is listed more than once"),
        ("nodes.1.split.categories.1.0", "RED", "Node 1: 'RED' is not a category"),
        ("nodes.0.surrogates.0.threshold", None, "Node 0: Surrogate 0: 'threshold'.*not null"),
        ("nodes.0.surrogates.1.agreement", 2, "Node 0: Surrogate 1: 'agreement'"),
        ("nodes.0.surogates", [], "Node 0: 'surogates' does not belong"),
        ("nodes.3.share", 0, "Node 1: .*shares must sum to 1"),
        ("nodes.4.probabilities", GONE, "Node 4: 'probabilities' is missing"),
        ("nodes.8.probabilities", [0.5, 0.6], "Node 8: 'probabilities' must sum to 1"),
        ("nodes.7.counts", [3], "Node 7: 'counts' must hold 2 numbers"),
        ("nodes.7.counts", [4, -1], "Node 7: An item of 'counts' must be a number >= 0"),
        ("nodes.7.counts", [3, 3], "Node 7: 'counts' must sum to 'weight'"),
        ("nodes.7.weight", True, "Node 7: 'weight' must be a number, not true or false"),
        ("nodes.7.impurity", 1e308, "Node 7: .*too large"),
        ("nodes.7.impurity", math.nan, "not JSON"),
        ("nodes.7.impurity", math.inf, "not JSON"),
    ],
)
def test_a_fault_is_named_with_its_place(path, value, message):
    document = edited(json.loads(FROZEN.read_bytes()), path, value)
    with pytest.raises(ModelError, match=message):
        format.loads(json.dumps(document).encode())


def test_a_node_without_a_parent_is_refused():
    document = json.loads(FROZEN.read_bytes())
    document["nodes"].append(document["nodes"][-1] | {"id": 10})
    with pytest.raises(ModelError, match="Node 10: No earlier node has it as a child"):
        format.loads(json.dumps(document).encode())


@pytest.mark.parametrize("tree", [every_feature(), trees.marked(1)])
def test_any_one_edit_gives_an_error_or_a_sound_tree(tree):
    data = format.dumps(tree)
    values = [GONE, None, True, False, -1, 0, 2, 0.5, 1e308, 2**64 - 1, "", "x", [], [[]], {}]
    loaded = []
    for path in places(json.loads(data)):
        for value in values:
            document = edited(json.loads(data), path, value)
            try:
                found = format.loads(json.dumps(document).encode())
            except ModelError:
                continue
            assert_answers(found)
            loaded.append(document)
    for document in random.Random(0).sample(loaded, 60):
        VALIDATOR.validate(document)


def test_damaged_bytes_give_an_error_or_a_sound_tree():
    data, rng = FROZEN.read_bytes(), random.Random(0)
    for end in range(0, len(data) - 1, 7):
        with pytest.raises(ModelError, match=r"empty|cut short"):
            format.loads(data[:end])
    for _ in range(2000):
        at, source = rng.randrange(len(data)), rng.randrange(len(data))
        patch = rng.choice([rng.randbytes(1), data[source : source + rng.randrange(6)]])
        try:
            tree = format.loads(data[:at] + patch + data[at + rng.randrange(6) :])
        except ModelError:
            continue
        assert_answers(tree)


@pytest.mark.parametrize("depth", [1000, 100_000])
def test_deep_nesting_is_an_error(depth):
    data = FROZEN.read_bytes().replace(b'"classification"', b"[" * depth + b"]" * depth)
    with pytest.raises(ModelError):
        format.loads(data)


def test_the_size_limit_holds_both_ways(monkeypatch):
    monkeypatch.setattr(format, "MAX_BYTES", 1000)
    with pytest.raises(ModelError, match="at most"):
        format.read(FROZEN)
    with pytest.raises(ModelError, match="at most"):
        format.dumps(every_feature())


def test_numpy_numbers_in_the_record_are_written_and_broken_text_is_refused():
    tree = trees.loans()
    scored = replace(tree.provenance, scores={"accuracy": np.float64(0.5)})
    found = format.loads(format.dumps(replace(tree, provenance=scored)))
    assert found.provenance.scores == {"accuracy": 0.5}
    with pytest.raises(ModelError, match="JSON cannot"):
        format.dumps(replace(tree, target=categorical("\udc80", "no", "yes")))


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(ModelError, match=r"tree\.json: No such file"):
        format.read(tmp_path / "tree.json")


def test_the_manuals_example_loads_and_is_laid_out_as_we_write():
    manual = (Path(__file__).parents[2] / "docs/model-format.md").read_bytes()
    example = manual.split(b"```json\n")[1].split(b"```")[0]
    assert format.dumps(format.loads(example)) == example


def test_a_row_count_that_no_answer_could_hold_is_refused():
    document = json.loads(format.dumps(trees.marked(1)))
    document["nodes"][1]["samples"] = 1e20
    assert not VALIDATOR.is_valid(document)
    with pytest.raises(ModelError, match="Node 1: 'samples'"):
        format.loads(json.dumps(document).encode())


def test_values_that_would_overflow_in_a_blend_are_refused():
    root = split("x", 1.0, mean(1.0), mean(2.0), fallback=BLEND)
    document = json.loads(format.dumps(build(root, [numeric("x")], numeric("y"))))

    def load(extreme):
        document["nodes"][1]["value"], document["nodes"][2]["value"] = -extreme, extreme
        return format.loads(json.dumps(document).encode())

    assert decide(load(1e300), {"x": None})["std"] == pytest.approx(1e300)
    with pytest.raises(ModelError, match="Node 1: 'value' must be"):
        load(1.7e308)


def test_format_2_keeps_the_event_the_exposure_and_the_row_id():
    rates = trees.random_tree(0, task="regression")
    made = replace(rates.provenance, baseline=[0.25])
    for tree in (
        replace(every_feature(), event=0, row_id="loan"),
        replace(rates, exposure="years", provenance=made),
    ):
        assert_same_tree(format.loads(format.dumps(tree)), tree)
        VALIDATOR.validate(json.loads(format.dumps(tree)))


@pytest.mark.parametrize(
    ("path", "value", "message"),
    [
        ("event", "late", "Event: 'late' is not a category"),
        ("exposure", "years", "'exposure' is for regression"),
        ("row_id", "x", "'row_id' names 'x', which is a feature"),
        ("training.baseline", [1], "'baseline' must hold 2 numbers"),
        ("training.options.power", "2", "'power' must be a finite number"),
        ("policy", {}, "'policy' does not belong.*upgrade dtserve"),
        ("features.0.bins", [], "'bins' does not belong.*upgrade dtserve"),
        ("nodes.3.action", "refer", "Node 3: 'action' does not belong.*upgrade dtserve"),
    ],
)
def test_a_fault_of_format_2_is_named(path, value, message):
    document = edited(json.loads(format.dumps(every_feature())), path, value)
    with pytest.raises(ModelError, match=message):
        format.loads(json.dumps(document).encode())


@pytest.mark.parametrize(("options", "event"), [({}, 0), ({"class_weight": {"yes": 9}}, 1)])
def test_the_event_of_format_1_is_the_rarer_class_before_class_weights(options, event):
    document = json.loads(format.dumps(build(leaf(5, 9), [], categorical("y", "no", "yes"))))
    document["format_version"], document["target"]["typical"] = 1, "no"
    document["training"]["options"] = options
    document.pop("event", None)
    assert format.loads(json.dumps(document).encode()).event == event
