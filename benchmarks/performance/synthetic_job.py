"""Writes a finished job of any size into a store. Its images are plain colours, and its figures are random."""

import hashlib
import io
from collections import Counter

import numpy as np
from PIL import Image as Picture

from care_core.datasets.contents import Contents, Entry, Skipped, count_classes
from care_core.schemas.report import AuditSummary, ClassReport, ConfusedPair, Report
from care_core.service.datasets import contents
from care_core.service.db.database import insert_all
from care_core.service.db.tables import Dataset, Finding, Frequency, Job, Pack, Result, new_id
from care_core.service.storage.store import Store

EXPERTS = ["text", "linear", "neighbours", "prior"]
FINDINGS = {"duplicate": "Duplicates", "outlier": "Outliers"}
COLOURS, NEIGHBOURS, ROUNDS = 64, 5, 10


def fill(store: Store, images: int, classes: int, skipped: int = 0) -> str:
    """Returns the job's id. The classes have a long tail, and a fifth of the labels are disputed."""
    random, names = np.random.default_rng(0), [f"class {number:04}" for number in range(classes)]
    shares = 1 / np.arange(1, classes + 1)
    given = np.concatenate([np.arange(classes), random.choice(classes, images - classes, p=shares / shares.sum())])
    suggested = np.where(random.random(images) < 0.2, (given + random.integers(1, 3, images)) % classes, given)
    confidence = random.beta(8, 0.5, images)
    actions = np.where(confidence < 0.9, "review", np.where(suggested == given, "keep", "relabel"))
    ranks = np.argsort(np.lexsort((confidence, suggested == given)))
    splits = np.where(np.arange(images) % 10 == 9, "test", "train")
    votes = np.where(random.random((images, len(EXPERTS))) < 0.7, suggested[:, None], given[:, None])
    nearest = random.integers(images, size=(images, NEIGHBOURS))
    flagged = {kind: random.choice(images, images // 20, replace=False).tolist() for kind in FINDINGS}
    before, after = (np.bincount(labels, minlength=classes) for labels in (given, suggested))

    dataset = Dataset(id=new_id(), name="Synthetic data", status="succeeded")
    job = Job(id=new_id(), dataset_id=dataset.id, status="succeeded", config={}, experts=EXPERTS)
    job.report = _report(names, given, suggested, actions, flagged).model_dump(mode="json")
    key, colours = Dataset.blob_key(dataset.id, "pack"), _colours(random)
    with store.blobs.create(key) as pack:
        pack.write(b"".join(colours))
    size = len(colours[0])

    def entry(row: int) -> Entry:
        name, colour, split = names[given[row]], int(suggested[row] % COLOURS), splits[row].item()
        digest = hashlib.sha256(colours[colour]).digest()
        return Entry(f"{split}/{name}/{row:06}.bmp", split, name, digest, size * colour, size)

    def result(row: int) -> dict[str, object]:
        labels = {"given_id": int(given[row]), "suggested_id": int(suggested[row])}
        labels["label_id"] = labels["suggested_id" if splits[row] == "train" else "given_id"]
        others = [[int(suggested[row] + step) % classes, (1 - confidence[row]) / 2**step] for step in (1, 2, 3)]
        why = [votes[row].tolist(), nearest[row].tolist(), others]
        return labels | {
            "confidence": confidence[row],
            "action": str(actions[row]),
            "rank": int(ranks[row]),
            "why": why,
        }

    with store.db.write() as session:
        session.add(dataset)
        session.flush()
        session.add_all([job, Pack(dataset_id=dataset.id, position=0, key=key, size=size * COLOURS)])
        session.flush()
        items = list(map(entry, range(images)))
        skips = [Skipped(f"notes/{number:06}.txt", "not an image") for number in range(skipped)]
        contents.save(session, dataset, Contents("", items, skips, count_classes(items, names), "folders", [], [], []))
        insert_all(session, Result, map(result, range(images)), job_id=job.id)
        for kind, rows in flagged.items():
            related = [(row + 1) % images if kind == "duplicate" else None for row in rows]
            found = ({"position": row, "related": other} for row, other in zip(rows, related, strict=True))
            insert_all(session, Finding, found, job_id=job.id, kind=kind, score=1)
        for step, counts in enumerate(np.linspace(before, after, ROUNDS + 1).round().astype(int).tolist()):
            session.add(Frequency(job_id=job.id, epoch=step, counts=counts))
    return job.id


def _colours(random: np.random.Generator) -> list[bytes]:
    """BMP files, since they all have one length."""
    streams = [io.BytesIO() for _ in range(COLOURS)]
    for stream in streams:
        Picture.new("RGB", (64, 64), tuple(random.integers(60, 220, 3).tolist())).save(stream, "BMP")
    return [stream.getvalue() for stream in streams]


def _report(
    names: list[str], given: np.ndarray, suggested: np.ndarray, actions: np.ndarray, flagged: dict[str, list[int]]
) -> Report:
    wrong = given != suggested
    counts = (np.bincount(labels, minlength=len(names)).tolist() for labels in (given, suggested, given[wrong]))
    pairs = Counter(zip(given[wrong].tolist(), suggested[wrong].tolist(), strict=True))
    return Report(
        estimated_noise_rate=wrong.mean(),
        estimated_remaining_noise_rate=0.05,
        images=len(given),
        changed=wrong.sum(),
        newly_labelled=0,
        actions=Counter(actions.tolist()),
        sure_confidence=0.9,
        classes=[
            ClassReport(name=name, count_before=before, count_after=after, estimated_noise_rate=bad / before)
            for name, before, after, bad in zip(names, *counts, strict=True)
        ],
        confused_pairs=[
            ConfusedPair(given=names[source], suggested=names[target], count=count)
            for (source, target), count in pairs.most_common(20)
        ],
        expert_weights={name: 1 / (place + 1) for place, name in enumerate(EXPERTS)},
        advice=["This job is synthetic: no model made its labels or its figures."],
        audit=[
            AuditSummary(kind=kind, title=title, count=len(flagged[kind]), advice="Drawn at random.")
            for kind, title in FINDINGS.items()
        ],
    )
