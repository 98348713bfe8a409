"""Fuzz the model loader: any bytes give a ModelError, or a tree that answers rows and saves again.

pip install atheris && python -m tests.fuzz.model_loader -max_total_time=600 -timeout=10
"""

import random
import sys
from contextlib import suppress
from pathlib import Path

import atheris
import orjson

with atheris.instrument_imports(include=["dtcore"]):
    from dtcore.errors import ModelError
    from dtcore.model import format
    from dtcore.model.answers import decide
    from tests.trees import random_tree

SEEDS = [(Path(__file__).parents[1] / "model/format-1.json").read_bytes()]
SEEDS += [format.dumps(random_tree(seed, n_splits=3)) for seed in range(20)]
ODD = [None, True, "", "a", "9999-12-31T23:59:59.999999", "0001-01-01", [], {}, 0, -1, 1, 2, 0.5]
ODD += [5e-324, 1e154, 1e300, -1e300, 1.7e308, -1.7e308, 2**31, 2**53, 2**63, 2**64 - 1]


def check(data):
    try:
        tree = format.loads(data)
    except ModelError:
        return
    for end in ("typical", "low", "high", None):
        values = ((feature, end and getattr(feature, end)) for feature in tree.features)
        row = {f.name: None if value is None else f.decode(value) for f, value in values}
        answer = decide(tree, row)
        assert orjson.loads(orjson.dumps(answer)) == answer  # NaN and infinity would become null
    orjson.dumps([tree.importances, [feature.summary() for feature in tree.features]])
    saved = format.dumps(tree)
    assert format.dumps(format.loads(saved)) == saved


def mutate(data, max_size, seed):
    """Mostly change one JSON value, since changed bytes seldom get past the parser."""
    draw = random.Random(seed)
    if draw.random() < 0.05:
        data = draw.choice(SEEDS)
    with suppress(orjson.JSONDecodeError, orjson.JSONEncodeError):
        document = orjson.loads(data)
        if draw.random() < 0.8 and (found := list(places(document))):
            (holder, key), (other, other_key) = draw.choice(found), draw.choice(found)
            copied = orjson.loads(orjson.dumps(other[other_key]))
            match draw.randrange(5):
                case 0:
                    del holder[key]
                case 1 if isinstance(holder, dict) and isinstance(other, dict):
                    holder[other_key] = copied
                case 2:
                    holder[key] = copied
                case _:
                    holder[key] = draw.choice(ODD)
            return orjson.dumps(document)[:max_size]
    return atheris.Mutate(data, max_size)


def places(document):
    """Each list or object, with each of its keys."""
    pending = [document]
    while pending:
        holder = pending.pop()
        if isinstance(holder, dict | list):
            for key in holder if isinstance(holder, dict) else range(len(holder)):
                yield holder, key
                pending.append(holder[key])


if __name__ == "__main__":
    atheris.Setup([*sys.argv, "-max_len=65536"], check, custom_mutator=mutate)
    atheris.Fuzz()
