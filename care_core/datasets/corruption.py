"""A long tail and wrong labels for a clean dataset, as benchmarks make them. Labels are [N] numbers."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

type Labels = NDArray[Any]


def long_tail(labels: Labels, imbalance: float, random: np.random.Generator) -> Labels:
    """Positions to keep. The class of rank c among C keeps n * imbalance ** (-c / (C - 1)), of the largest n."""
    names, counts = np.unique(labels, return_counts=True)
    kept = []
    for rank, name in enumerate(names[np.argsort(-counts, kind="stable")]):
        size = max(1, int(counts.max() * imbalance ** (-rank / max(1, len(names) - 1)) + 1e-9))
        kept.append(random.permutation(np.flatnonzero(labels == name))[:size])
    return np.sort(np.concatenate(kept))


def add_noise(
    labels: Labels, kind: str, rate: float, random: np.random.Generator, look_alikes: Sequence[int] = ()
) -> Labels:
    """Makes exactly `rate` of the labels wrong. For `pair-flip`, `look_alikes[c]` is the class that c turns into."""
    names, counts = np.unique(labels, return_counts=True)
    chosen = np.zeros(len(labels), dtype=bool)
    chosen[random.permutation(len(labels))[: round(rate * len(labels))]] = True
    cycle = random.permutation(names)
    partner = dict(zip(cycle, np.roll(cycle, -1), strict=True))
    noisy = labels.copy()
    for name in names:
        rows = np.flatnonzero(chosen & (labels == name))
        if kind == "pair-flip":
            noisy[rows] = look_alikes[name]
        elif kind == "asymmetric":
            noisy[rows] = partner[name]
        else:
            weights = (names != name) * (counts if kind == "joint" else 1)
            noisy[rows] = random.choice(names, len(rows), p=weights / weights.sum())
    return noisy
