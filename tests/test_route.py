import subprocess
import sys

import numpy as np
import pytest

import dtcore
from dtcore import route
from dtcore.model.answers import decide
from dtcore.route import kernels, plain
from dtcore.route.batches import BatchWalker
from tests import trees
from tests.trees import as_rows, chain, random_tree, random_values


@pytest.mark.parametrize("seed", range(40))
def test_whole_tables_get_the_answers_of_single_rows(seed):
    tree = random_tree(seed)
    values = random_values(tree, 60, seed)
    expected = [decide(tree, row) for row in as_rows(tree, values)]
    answers = route.answer(tree, values, 60)
    assert answers.leaf.tolist() == [each["leaf"] for each in expected]
    assert answers.predictions().tolist() == pytest.approx([e["prediction"] for e in expected])
    if tree.classes:
        shares = [list(each["probabilities"].values()) for each in expected]
        np.testing.assert_allclose(answers.values(), shares)


@pytest.mark.parametrize("seed", range(6))
def test_blocks_and_threads_change_nothing(seed, monkeypatch):
    tree = random_tree(seed)
    values = random_values(tree, 5000, seed)
    whole = route.answer(tree, values, 5000)
    monkeypatch.setattr(route, "_CELLS_PER_BLOCK", 1)
    np.testing.assert_array_equal(route.answer(tree, values, 5000, 2).values(), whole.values())


def test_no_rows_give_no_answers():
    tree = random_tree(0)
    assert route.answer(tree, random_values(tree, 0), 0).predictions().shape == (0,)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("seed", range(30))
def test_the_short_cut_agrees_with_the_walk_at_every_edge(seed, order):
    tree = random_tree(seed, 40)
    nodes, rng = tree.nodes, np.random.default_rng(seed)
    values = random_values(tree, 101, seed, missing=0.05)
    for at, feature in enumerate(tree.features):
        if not feature.nominal:
            cuts = nodes.threshold[nodes.feature == at]
            near = [*cuts, *np.nextafter(cuts, np.inf), *np.nextafter(cuts, -np.inf)]
            values[at, :70] = rng.choice([*near, np.inf, -np.inf, np.nan, -0.0], 70)
    walked = [plain.find_ends(nodes, row[:, None]) or [kernels.FORKED] for row in values.T]
    ends = np.empty(101, np.int32)
    kernels.find_ends(nodes, np.array(values, order=order), ends)
    assert ends.tolist() == [end for [end] in walked]


@pytest.mark.parametrize("n_branches", [2, 3])
def test_levels_within_and_past_the_short_cut_take_their_branches(n_branches):
    """Every seventh level is not listed, and takes the fallback."""
    groups = [[n for n in range(140) if n % 7 and n % n_branches == b] for b in range(n_branches)]
    root = trees.split("code", groups, *map(trees.mean, range(n_branches)), fallback=1)
    tree = trees.build(root, [trees.categorical("code", *range(140))], trees.numeric("y"))
    ends = np.empty(140, np.int32)
    kernels.find_ends(tree.nodes, np.arange(140.0)[None], ends)
    assert ends.tolist() == [1 + (n % n_branches if n % 7 else 1) for n in range(140)]


@pytest.mark.parametrize("depth", [0, 5, 3000])
def test_every_form_of_array_gets_the_same_answers(depth):
    model = dtcore.Model(chain(depth))
    x = np.arange(-3.0, 4000)[:, None]
    frozen = x.copy()
    frozen.flags.writeable = False
    for data in (x, frozen, x.astype("f4"), x.astype(int), x.repeat(2, 1)[:, :1], {"x": x[:, 0]}):
        np.testing.assert_array_equal(model.predict(data), x[:, 0].clip(0, depth))


def test_a_few_rows_do_not_load_numba_and_many_do():
    script = (
        "import sys, dtcore\n"
        "model, rows = dtcore.load('models/penguins/1.json'), 'examples/penguins.csv'\n"
        "first = model.predict(rows)\n"
        "assert 'numba' not in sys.modules\n"
        "while 'numba' not in sys.modules:\n"
        "    assert (model.predict(rows) == first).all()\n"
    )
    assert subprocess.run([sys.executable, "-c", script], timeout=120).returncode == 0


@pytest.mark.parametrize("seed", range(20))
def test_joined_batches_hold_each_distinct_answer_once(seed):
    tree = random_tree(seed)
    values = random_values(tree, 300, seed)
    parts = [route.answer(tree, part, part.shape[1]) for part in np.split(values, [0, 7, 90], 1)]
    whole = route.answer(tree, values, 300)
    distinct, line = route.Answers.joined(parts).distinct()
    np.testing.assert_array_equal(distinct[line], whole.values())
    assert len(distinct) <= tree.n_nodes + len(whole.blended)


@pytest.mark.parametrize("seed", range(40))
def test_batches_in_numpy_get_the_compiled_answers(seed, monkeypatch):
    tree = random_tree(seed)
    values = random_values(tree, 200, seed, missing=0.05)
    expected, walker = route.answer(tree, values, 200), BatchWalker(tree)
    monkeypatch.setattr(plain, "is_compiled_walk_loaded", lambda: False)
    parts = [walker.answer(list(part), part.shape[1]) for part in np.split(values, [0, 1, 90], 1)]
    found = route.Answers.joined(parts)
    np.testing.assert_array_equal(found.leaf, expected.leaf)
    np.testing.assert_array_equal(found.values(), expected.values())


def test_a_long_file_without_blends_does_not_load_numba(tmp_path):
    dtcore.Model(chain(5)).save(tmp_path / "tree.json")
    (tmp_path / "rows.csv").write_text("x\n" + "3\n" * 100_000)
    script = (
        "import sys; from dtcore.cli import main\n"
        "main(['predict', 'tree.json', 'rows.csv', '--output', 'out.csv'], standalone_mode=False)\n"
        "assert 'numba' not in sys.modules\n"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, timeout=120, check=True)
    assert (tmp_path / "out.csv").read_text().count("\n3,3.0,") == 100_000
