"""What the student learns from: the real rows, and many made-up ones that the teacher labels."""

from dataclasses import replace

import numpy as np

from dtcore.distil.kernels import Rows, add_distances
from dtcore.distil.sample import Sample
from dtcore.distil.teacher import Teacher
from dtcore.model.nodes import Floats
from dtcore.threads import spread

_NEIGHBOURS = 45
_NEIGHBOUR_POOL = 2_500
_NEIGHBOUR_FEATURES = 64
_JITTER = 0.4
_MADE_UP_WEIGHT = 3
"""In a clean table, the made-up rows weigh at most this many times the real ones."""
_LEAST_SHARE = 0.04
_MOST_CELLS = 8_000_000
_BLOCK = 1 << 11


def make_up(
    real: Sample, teacher: Teacher, coverage: float, rng: np.random.Generator, jobs: int
) -> tuple[Sample, Floats]:
    """Rows that could have been real, without targets, and the teacher's answers to them.

    Each takes every value from one real row or from a neighbour of it, and moves every number by
    a part of the two's difference (after MUNGE: Buciluă, Caruana and Niculescu-Mizil 2006).

    Args:
        coverage: The share of the table's evidence that `real` holds.
    """
    n_features, n_real = real.codes.shape
    n_made_up = min(80 * n_real, max(20_000, 2 * n_real), max(_MOST_CELLS // n_features, n_real))
    first = np.arange(n_made_up) % n_real
    near = _neighbours(real, teacher.importance, rng, jobs)
    second = near[first, rng.integers(near.shape[1], size=n_made_up)]
    codes = np.empty((n_features, n_made_up), np.uint16)
    for feature, bins in enumerate(real.bins):
        parent = np.where(rng.random(n_made_up) < 0.5, first, second)
        codes[feature] = real.codes[feature, parent]
        if not real.nominal[feature]:
            values = real.values[feature]
            half_gap = np.nan_to_num(values[first] / 2 - values[second] / 2)
            with np.errstate(over="ignore"):
                moved = values[parent] + 2 * _JITTER * rng.standard_normal(n_made_up) * half_gap
            codes[feature] = bins.codes(moved)
    # The noisier the real rows' own targets, the more the teacher's answers count beside them.
    doubt, noise_ratio = teacher.evidence.doubt, min(teacher.evidence.noise_ratio, 100)
    weight = real.weight[first] * min(1, _MADE_UP_WEIGHT * (1 + 2 * doubt) * n_real / n_made_up)
    weight *= 1 + 0.3 * noise_ratio * coverage
    made_up = replace(real, codes=codes, y=np.zeros(n_made_up), weight=weight, groups=None)
    blocks = np.array_split(np.arange(n_made_up), -(-n_made_up // (4 * _BLOCK)))
    answers = spread(lambda rows: teacher.answer(made_up.take(rows).values), blocks, jobs, share=1)
    return made_up, np.concatenate(answers)


def make_lesson(real: Sample, made_up: Sample, answers: Floats, rate_weight: float) -> Sample:
    """The real rows first, then the labelled made-up ones; all together as heavy as the real.

    A made-up row comes once for each class that it may well have, weighted by the probability.
    Where classes matter more than rates that is cubed, which draws the student toward where the
    answer changes.
    """
    if real.n_classes:
        shares = answers ** (3 - 2 * rate_weight)
        shares /= np.einsum("ij->i", shares)[:, None]
        lift = shares / real.mean.clip(min=1e-300) ** rate_weight
        rows, classes = np.nonzero(lift >= lift.max(axis=1, keepdims=True) * _LEAST_SHARE)
        labelled = made_up.take(rows)
        y, weight = classes.astype(np.float64), labelled.weight * shares[rows, classes]
    else:
        labelled, y, weight = made_up, answers[:, 0], made_up.weight
    weight = np.concatenate([real.weight, weight])
    return replace(
        real,
        codes=np.concatenate([real.codes, labelled.codes], axis=1),
        y=np.concatenate([real.y, y]),
        weight=weight * real.n_rows / weight.sum(),
        groups=None,
    )


def _neighbours(real: Sample, importance: Floats, rng: np.random.Generator, jobs: int) -> Rows:
    """(n_rows, k): each row's nearest among a pool of rows, in the features that matter."""
    features = np.argsort(-importance, kind="stable")[:_NEIGHBOUR_FEATURES]
    points = np.empty((len(features), real.n_rows), np.float32)
    mismatch = np.zeros(len(features), np.float32)
    for at, feature in enumerate(features.tolist()):
        codes = real.codes[feature]
        if real.nominal[feature]:
            shares = np.bincount(codes) / len(codes)
            points[at] = codes * 1e6  # any two levels are further apart than any mismatch
            mismatch[at] = 2 * importance[feature] / (1 - shares @ shares + 1e-9) + 1e-20
        else:
            known = ~np.isnan(real.values[feature])
            values = np.where(known, real.values[feature], 0.0)
            values /= np.abs(values).max() or 1.0
            values = (values - values.sum() / max(known.sum(), 1)) * known
            points[at] = values * np.sqrt(importance[feature]) / (values.std() or 1.0)
    pool = rng.permutation(real.n_rows)[:_NEIGHBOUR_POOL]
    others, n_near = points.take(pool, axis=1), min(_NEIGHBOURS, max(len(pool) // 4, 1))

    def nearest(start: int) -> Rows:
        ones = points[:, start : start + _BLOCK // 8].copy()
        squared = np.zeros((ones.shape[1], len(pool)), np.float32)
        add_distances(ones, others, mismatch, squared)
        # With the index in the low bits no two keys tie, so every machine picks the same rows.
        keys = squared.view(np.int32) >> 12 << 12 | np.arange(len(pool), dtype=np.int32)
        return np.asarray(pool[np.sort(np.partition(keys, n_near - 1)[:, :n_near]) & 0xFFF])

    return np.concatenate(spread(nearest, range(0, real.n_rows, _BLOCK // 8), jobs))
