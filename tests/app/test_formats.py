"""Layouts and exports through the API, the store and the command."""

import json

import pytest

from benchmarks.harness.samples import colour_files, true_colour, write_files
from care_core.cli.main import main
from care_core.schemas.config import JobConfig
from care_core.schemas.formats import EXPORTS
from care_core.service.db.tables import Dataset, Job, now
from care_core.service.queue import estimate
from tests.care_core.datasets.support import PNG, hugging_face, labels, pictures, read, unzipped

GIVEN = {path.partition("/")[2]: path.partition("/")[0] for path in colour_files()}
IMAGES = {path.partition("/")[2]: data for path, data in colour_files().items()}


def test_a_table_goes_in_and_comes_back_corrected(site):
    def table(given):
        return "id;colour;note\n" + "".join(f"{name[:-4]};{given(name)};007\n" for name in reversed(GIVEN))

    job = site.clean(dataset := site.read(IMAGES, more={"table": ("mine.csv", table(GIVEN.get))}))
    assert dataset["layout"] == "table"
    assert site.get(f"{job}/exports/table").text == table(true_colour)
    for name in EXPORTS["images"]:
        whole = site.get(f"{job}/exports/{name}").raise_for_status().content
        if whole.startswith(b"PK") and name != "probabilities":
            assert all(label == true_colour(file) for file, label in labels(read(whole)).items())
            assert len(read(site.get(f"{job}/exports/{name}?changed_only=true").content).images) == 9


def test_codes_for_classes_an_empty_label_and_a_stray_spelling(site):
    codes = {"red": "n01", "green": "n02", "blue": "n03"}
    given = {name: codes[label] for name, label in GIVEN.items()} | {"red-010.png": "", "red-011.png": "N01 "}
    dataset = site.read(
        IMAGES | {"t.csv": "file,label\n" + "".join(f"{name},{label}\n" for name, label in given.items())}
    )
    rows = site.rows(job := site.clean(dataset))
    assert [(rows[name]["given_label"], rows[name]["label"]) for name in ("red-010.png", "red-011.png")] == [
        ("", "n01"),
        ("n01", "n01"),
    ]
    report = site.ok("GET", f"{job}/report.json")
    assert "Read 'N01 ' as the class 'n01'" in dataset["notes"][0]
    assert "descriptions" in " ".join(report["advice"])
    assert max(weight for name, weight in report["expert_weights"].items() if "text" in name) < 0.1


def test_the_tables_of_every_version_come_back_with_their_images(site):
    def shard(names):
        return hugging_face(names, [int(GIVEN[name] == "red") for name in names], [IMAGES[name] for name in names])

    first = site.read({"a.parquet": shard(list(GIVEN)[::2])})
    second = site.read({"b.parquet": shard(list(GIVEN)[1::2])}, f"/v1/datasets/{first['id']}/versions")
    back = read(unzipped(site.get(f"{site.clean(second)}/exports/table").content))
    digests = {image.file.partition("/")[2]: image.digest for image in back.images}
    assert digests == {image.file: image.digest for image in read(IMAGES).images}


def test_the_estimate_follows_this_stores_default_jobs(store):
    def finish(embedded, **options):
        default = JobConfig()
        options = default.model_dump(include={"method", "tuning"}) | {"encoders": default.encoder_names} | options
        report = {"embedded": embedded, "options": options, "seconds": {"embed": 10, "relabel": 20}}
        session.add(Job(dataset_id=dataset.id, config={}, status="succeeded", finished_at=now(), report=report))
        session.flush()
        return estimate.estimate_seconds(session, dataset)

    with store.db.write() as session:
        session.add(dataset := Dataset(name="pets", images=2000))
        session.flush()
        assert finish(0) == finish(1000, method="care") == estimate.seconds_for(2000)
        assert finish(1000) == estimate.START_SECONDS + 40


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "t.csv").write_text("file,label,split\na,[b]cat\x1b[0m,train\nb,dog,test\ngone,dog,test\n")
    return write_files(tmp_path / "set", pictures("a.png", "b.png", "c.png") | {"notes.pdf": b"x"})


def test_inspect_shows_what_it_found_before_it_fails(folder, capsys):
    assert main(["inspect", str(folder), "--labels", str(folder.parent / "t.csv")]) == 1
    out, error = capsys.readouterr()
    for line in (
        "Layout: table",
        r"0  [b]cat\x1b[0m",
        "notes.pdf: not an image",
        "t.csv, row 4: gone",
        "c.png: no row",
    ):
        assert line in out
    assert "at least two classes" in error


def test_inspect_as_json(tmp_path, capsys):
    assert (
        main(
            [
                "inspect",
                str(write_files(tmp_path / "set", {"0/a.png": PNG, "1/a.png": PNG})),
                "--json",
                "--class-names",
                "cat",
                "dog",
            ]
        )
        == 0
    )
    summary = json.loads(capsys.readouterr().out)
    assert ([item["name"] for item in summary["classes"]], summary["splits"]) == (["cat", "dog"], {"train": 2})
    assert summary["estimated_seconds"] > 0


def test_corrupt_reads_any_layout_and_keeps_its_class_names(tmp_path):
    folder = write_files(tmp_path / "set", pictures("a.png", "b.png") | {"t.csv": b"file,label\na,../x\nb,a/b\n"})
    assert main(["corrupt", str(folder), "--out", str(tmp_path / "out"), "--rate", "0", "--imbalance", "1"]) == 0
    truth = json.loads((tmp_path / "out/truth.json").read_text())
    assert labels(read((tmp_path / "out/dataset.zip").read_bytes())) == truth
    assert sorted(truth.values()) == ["../x", "a/b"]
