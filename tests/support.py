"""Features with known classes, and a stand-in for the worker."""

import numpy as np

LONG_TAIL = (400, 250, 150, 90, 50, 30, 20, 12)


def blobs(sizes=LONG_TAIL, spread=1.0, seed=0, dims=32):
    random = np.random.default_rng(seed)
    truth = np.repeat(np.arange(len(sizes)), sizes)
    centres = random.normal(size=(len(sizes), dims))
    return centres[truth] + spread * random.normal(size=(len(truth), dims)), truth, centres


def corrupt(truth, rate, pairs=False, seed=1):
    random, classes = np.random.default_rng(seed), truth.max() + 1
    shift = 1 if pairs else random.integers(1, classes, len(truth))
    return np.where(random.random(len(truth)) < rate, (truth + shift) % classes, truth)


def drain(store):
    """Does all the waiting work in this process, as a worker would."""
    from sqlalchemy import select

    from care_core.service.db.tables import KINDS
    from care_core.service.queue import work
    from worker import pipeline

    for model in KINDS.values():
        with store.db.read() as session:
            waiting = session.scalars(select(model).where(model.status == "queued").order_by(model.created_at)).all()
        for row in waiting:
            if lease := work.claim(store.owned_by(row.owner), model, row.id):
                pipeline.run(lease)


def annotations(items, labels):
    """One unverified label for each image."""
    import torch

    from care_core.cleaning.calibrated.noise.annotations import Annotations
    from care_core.cleaning.problem import Problem

    items, rows = torch.as_tensor(items).unique(return_inverse=True)[1], torch.arange(len(items))
    return Annotations.of(Problem([], [], torch.as_tensor(labels), rows >= 0, rows < 0, groups=items, items=items))
