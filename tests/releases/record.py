"""Has a release write a small store, and keeps it with what that release answered about it.

python -m tests.releases.record RELEASE/bin/care tests/releases/schema-N.zip
"""

import json
import sqlite3
import sys
import tempfile
import zipfile
from contextlib import closing
from pathlib import Path

import httpx2 as httpx

from benchmarks.harness.processes import Service, until
from benchmarks.harness.samples import COLOURS, clip_folder, picture, zipped

ENCODER = "open_clip:dir=tiny-clip"
FILES = (
    "",
    "/labels.csv",
    "/report.json",
    "/adapter.safetensors",
    "/frequencies",
    "/review",
    "/decisions",
    "/spot-check",
)
EXPORTS = ("csv", "jsonl", "probabilities", "folders", "imagefolder", "label-studio", "fiftyone")
MERGING = {"green": "cool", "blue": "cool", "red": "caf\u00e9"}


def with_table(seed, count):
    """Each colour's first image has the next colour's label. There is also a copy, and an image with no label."""
    names, files, rows = list(COLOURS), {}, ["file,label,split"]
    for index, name in enumerate(names):
        for number in range(count):
            files[file := f"{name}-{seed}-{number}.png"] = picture(COLOURS[name], [seed, index, number], side=8)
            rows.append(f"{file},{names[(index + (number == 0)) % 3]},{'test' if number == 1 else 'train'}")
    files |= {f"copy-{seed}.png": files[file], f"unlabelled-{seed}.png": picture(seed=seed, side=8), "notes.md": b"Hi"}
    table = "\n".join([*rows, f"copy-{seed}.png,blue,train", "absent.png,red,train"])
    return {"file": ("set.zip", zipped(files | {f"labels-{seed}.csv": table}))}


def use(api):
    """Returns the paths whose answers are to be kept, and the jobs that the test goes on with."""

    def done(route, kind=None, **options):
        path = f"/v1/{kind or route}/{api.post(f'/v1/{route}', **options).raise_for_status().json()['id']}"
        until(lambda: api.get(path).json()["status"] in ("succeeded", "failed"))
        return path

    def clean(dataset, **options):
        order = {"dataset_id": dataset.rpartition("/")[2], "encoders": [ENCODER], "epochs": 1}
        return done("jobs", json=order | options)

    def decide(job, verdict, *positions, **more):
        body = {"verdict": verdict, "positions": positions, "reviewer": "one", **more}
        return api.post(f"{job}/decisions", json=body).raise_for_status().json()["id"]

    first, other = (done("datasets", files=with_table(seed, 8)) for seed in (0, 1))
    merged, apart = clean(first, class_map=MERGING, verified=["red-0-5.png"]), clean(first)
    api.post(f"{merged}/spot-check").raise_for_status()
    decide(merged, "accept", 0, 1, 25)
    decide(merged, "label", 20, 3, label="cool")
    decide(merged, "drop", 1, 4)
    api.delete(f"{merged}/decisions/{decide(merged, 'reject', 0, 6)}").raise_for_status()
    version = done(f"{first.removeprefix('/v1/')}/versions", "datasets", files=with_table(2, 3))
    later = clean(version, class_map=MERGING, groups={"one": ["red-2-0.png", "red-2-2.png"]})
    decide(later, "reject", 27)

    plain, gone = clean(other), clean(other, class_map=MERGING)
    decide(gone, "label", 20, label="cool")
    api.delete(gone).raise_for_status()
    prediction = done(f"{plain.removeprefix('/v1/')}/predictions", "predictions", files=with_table(3, 2))
    failures = done("datasets", files={"file": ("a.zip", b"no zip")}), clean(other, verified=["absent.png"])

    paths = ["/v1/jobs", "/v1/datasets", first, version, f"{version}/images/30", prediction, f"{prediction}/labels.csv"]
    for job in (merged, later, plain):
        paths += [job + name for name in (*FILES, *(f"/exports/{name}" for name in (*EXPORTS, "table")))]
    return [*paths, *failures, f"{merged}/review?label=cool&decided=true"], {"merged": merged, "apart": apart}


def main(care, target):
    with tempfile.TemporaryDirectory() as scratch, zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED) as archive:
        clip_folder((folder := Path(scratch)) / "tiny-clip")
        service = Service(folder, care, model_dir=folder, device="cpu", precision="float32")
        try:
            with httpx.Client(base_url=service.url, timeout=60) as api:
                paths, jobs = use(api)
                answers = [api.get(path).raise_for_status().content for path in paths]
        finally:
            service.stop()
        with closing(sqlite3.connect(folder / "data/care.sqlite")) as database:
            database.executescript("DELETE FROM features; DELETE FROM workers; PRAGMA journal_mode=DELETE; VACUUM")
        for path in [folder / "data/care.sqlite", *sorted(folder.glob("data/blobs/**/*"))]:
            archive.write(path, path.relative_to(folder))
        archive.writestr("index.json", json.dumps({"paths": paths, "jobs": jobs}))
        for number, answer in enumerate(answers):
            archive.writestr(f"answers/{number}", answer)


if __name__ == "__main__":
    main(*sys.argv[1:])
