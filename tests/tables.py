"""Tables for the trainer's tests: worked examples, seeded random ones and the public ones."""

import json

import numpy as np
import pandas as pd

_EIGHTY = {
    "00000": (44, 1),
    "00010": (2, 3),
    "01000": (0, 6),
    "01001": (4, 0),
    "10000": (1, 14),
    "10100": (4, 1),
}

TELEVISION = {
    "tv_hours": [3, 4, 2, 5, 2.5, 3.5, 4],
    "married": ["no", "no", "yes", "yes", "yes", "no", "yes"],
    "job": ["student", "student", "teacher", "office", "office", "teacher", "student"],
    "age": [12, 18, 26, 47, 36, 29, 21],
}


def bit_rows(rows):
    """Columns x1, x2, ... and y, from pairs such as ("00010", "A")."""
    bits = {f"x{at + 1}": [int(row[at]) for row, _ in rows] for at in range(len(rows[0][0]))}
    return bits | {"y": [label for _, label in rows]}


def eighty_rows():
    """A table whose full tree has six leaves, and a tie in its pruning path."""
    return bit_rows(
        [
            (bits, label)
            for bits, counts in _EIGHTY.items()
            for label, count in zip("AB", counts, strict=True)
            for _ in range(count)
        ]
    )


def random_table(seed, n_rows=60, *, n_classes=2, gaps=0.15, n_levels=4):
    """Related columns of every kind, with ties and gaps. `n_classes=0` makes `y` a number."""
    rng = np.random.default_rng(seed)
    hidden = rng.normal(size=n_rows)

    def near(noise):
        return hidden + noise * rng.normal(size=n_rows)

    def levels(noise, count):
        names = rng.permutation([f"L{level:02}" for level in range(count)])
        return names[(near(noise) * count / 4 + count / 2).clip(0, count - 1).astype(int)]

    table = {
        "smooth": near(0.7),
        "steps": np.round(-near(0.8) * 2),
        "group": levels(0.8, n_levels),
        "fine": np.round(near(1.0), 2),
        "flag": near(1.0) > 0,
        "other": levels(1.5, 3),
        "noise": rng.normal(size=n_rows),
    }
    table = {
        name: [None if rng.random() < gaps else cell for cell in column.tolist()]
        if rng.random() < 0.7
        else column.tolist()
        for name, column in table.items()
    }
    return table | {"y": levels(0.7, n_classes).tolist() if n_classes else near(0.5).tolist()}


def public_table(shared, name):
    """A public table as a frame, its target, and the options that give its task and kinds."""
    about = json.loads((shared / "data/tables/index.json").read_text())[name]
    text = [*about["categorical"], *[about["target"]] * (about["task"] == "classification")]
    frame = pd.read_csv(
        shared / f"data/tables/{name}.csv",
        dtype=dict.fromkeys(text, str),
        keep_default_na=False,
        na_values=[""],
    )
    return frame, about["target"], {"task": about["task"], "keep_case": True}


def rare_events(n_rows=600):
    """`y` is "bad" the more often the higher `x` is, but nowhere mostly. `z` is noise."""
    rng = np.random.default_rng(0)
    x, z = rng.integers(4, size=(2, n_rows)) + 0.5
    return {"x": x, "z": z, "y": np.where(rng.random(n_rows) < x**2 / 60, "bad", "good")}
