"""A dataset of boxes, from its upload to its adapter."""

import csv
import io
import re
import zipfile

import numpy as np
import pytest
from PIL import Image
from sqlalchemy import func, select

import care_core
from benchmarks.harness.samples import COLOURS, encoded, write_files, zipped
from care_core.cli.main import main
from care_core.datasets.images import picture
from care_core.service.db.tables import Feature

NAMES = list(COLOURS)


def scene(number):
    """A square of each colour, in an order that turns with the number, and the lines of their boxes."""
    random, order = np.random.default_rng(number), np.roll(np.arange(3), number)
    pixels = random.normal(128, 12, (40, 120, 3))
    for place, colour in enumerate(order):
        pixels[4:36, 40 * place + 4 : 40 * place + 36] = random.normal(COLOURS[NAMES[colour]], 12, (32, 32, 3))
    lines = [[colour, (place + 0.5) / 3, 0.5, 32 / 120, 0.8] for place, colour in enumerate(order)]
    return encoded(Image.fromarray(pixels.clip(0, 255).astype(np.uint8)), "PNG"), lines


def yolo(numbers=range(30)):
    """The first box of the first three images has the next class. The fourth has three faulty boxes more."""
    files = {"data.yaml": f"train: images\nnames: {NAMES}\n".encode()}
    for number in numbers:
        files[f"images/{number:02}.png"], lines = scene(number)
        lines[0][0] = (lines[0][0] + (number < 3)) % 3
        if number == 3:
            lines += [[*lines[0][:2], 0.51, *lines[0][3:]], [0, 0.5, 0.5, 0, 0.2], [1, 1.5, 0.5, 0.2, 0.2]]
        files[f"labels/{number:02}.txt"] = "".join(" ".join(map(str, line)) + "\n" for line in lines).encode()
    return files


def rows(text):
    return {f"{row['file']}#{row['box_id']}": row for row in csv.DictReader(io.StringIO(text))}


def test_boxes_are_cleaned_audited_reviewed_and_handed_back(site, monkeypatch):
    decoded, decode = [], picture.decode
    monkeypatch.setattr(
        picture, "decode", lambda data, *rest, **more: decoded.append(data) or decode(data, *rest, **more)
    )
    dataset = site.read(files := yolo())
    assert (dataset["task"], dataset["images"], "yolo" in dataset["exports"]) == ("boxes", 93, True)
    job = site.clean(dataset)
    assert len(decoded) == len(set(decoded)) == 30

    found = rows(site.get(f"{job}/labels.csv").text)
    changed = {name: row["label"] for name, row in found.items() if row["label"] != row["given_label"]}
    assert changed == {"images/00.png#1": "red", "images/01.png#1": "blue", "images/02.png#1": "green"}
    assert [float(found["images/00.png#2"][name]) for name in ("x", "y", "width", "height")] == [44, 4, 32, 32]
    for box, kind in (("4", "doubled_box"), ("5", "empty_box"), ("6", "outside_box")):
        row = found[f"images/03.png#{box}"]
        assert (kind in row["findings"], row["action"]) == (True, "drop")
    assert found["images/03.png#4"]["duplicate_of"] == "images/03.png#1"

    item = site.ok("GET", f"{job}/review", params={"given": "green", "suggested": "red"})["items"][0]
    assert (item["file"], item["box"]["id"], item["box"]["image_width"]) == ("images/00.png", "1", 120)
    route = f"/v1/datasets/{dataset['id']}/images/{item['position']}"
    crop, whole = (Image.open(io.BytesIO(site.get(route, params={"whole": flag}).content)) for flag in (False, True))
    assert (crop.size, whole.size, np.argmax(crop.getpixel((19, 19)))) == ((38, 38), (120, 40), 0)

    refused = site.post(f"{job}/decisions", json={"verdict": "drop", "files": ["images/03.png"]})
    assert re.search(r"Names look like 'images/\d+\.png#\d'", refused.json()["detail"])
    site.ok("POST", f"{job}/decisions", json={"verdict": "drop", "files": ["images/03.png#5"]})
    edited = "file,box_id,label\nimages/05.png,2,green\n"
    step = site.ok("POST", f"{job}/decisions/import", files={"table": ("edits.csv", edited)})["step"]
    again = site.clean(dataset, protected_classes=["green"], verified=["images/01.png#1"])
    found = rows(site.get(f"{again}/labels.csv").text)
    assert [found[f"images/0{name}"]["label"] for name in ("0.png#1", "1.png#1", "5.png#2")] == [
        "green",
        "red",
        "green",
    ]
    site.ok("DELETE", f"{job}/decisions/{step['id']}")
    with zipfile.ZipFile(io.BytesIO(site.get(f"{job}/exports/yolo").content)) as archive:
        differing = {name for name, data in files.items() if archive.read(name) != data}
    assert differing == {f"labels/0{number}.txt" for number in range(4)}
    assert "has boxes" in site.get(f"{job}/exports/folders").json()["detail"]
    assert site.get(f"{job}/report.html").is_success

    later = site.read(yolo([40]), f"/v1/datasets/{dataset['id']}/versions")
    report = site.ok("GET", f"{site.clean(later)}/report.json")
    assert (report["task"], report["embedded"], report["comparison"]["added"], report["dropped"]) == ("boxes", 3, 3, 1)
    for version in (later, dataset):
        site.ok("DELETE", f"/v1/datasets/{version['id']}")
    with site.store.feature_db.read() as session:
        assert session.scalar(select(func.count()).select_from(Feature)) == 0


def test_the_adapter_classifies_crops(site, tmp_path, capsysbinary):
    dataset, vectors = site.read(yolo(range(3, 20))), "file,a,b\n"
    boxes = rows(site.get(f"{site.clean(dataset)}/labels.csv").text)
    vectors += "".join(f"{name},{row['x']},1\n" for name, row in boxes.items())
    file = site.ok("POST", f"/v1/datasets/{dataset['id']}/files", files={"file": ("vectors.csv", vectors)})
    job = site.clean(dataset, epochs=20, embeddings_file=file["id"])
    (path := tmp_path / "adapter.safetensors").write_bytes(site.get(f"{job}/adapter.safetensors").content)
    adapter = care_core.load_adapter(path)
    assert adapter.predict_boxes(scene(60)[0], [[4, 4, 32, 32], [84, 4, 32, 32]]).labels == ["red", "blue"]
    with pytest.raises(care_core.errors.InputError, match="four finite numbers"):
        adapter.predict_boxes(scene(60)[0], [1, 2, 3])
    assert "predict_boxes" in site.get(f"{job}/model-card.md").text

    batch = site.done(
        "predictions", site.ok("POST", f"{job}/predictions", files={"file": ("new.zip", zipped(yolo([0])))})
    )
    served = rows(site.get(f"/v1/predictions/{batch['id']}/labels.csv").text)
    assert [row["action"] for row in served.values()] == ["review", "keep", "keep"]
    main(["predict", str(path), str(write_files(tmp_path / "new", yolo([0])))])
    assert rows(capsysbinary.readouterr().out.decode()) == served


def test_a_folder_in_a_notebook(tiny_clip, tmp_path):
    result = care_core.clean(write_files(tmp_path / "set", yolo()), encoders=[tiny_clip], progress=False)
    assert result.table.loc[0, ["box_id", "x", "given_label", "label"]].tolist() == ["1", 4, "green", "red"]
    assert (result.corrected / "labels/00.txt").read_text().startswith("0 ")
    assert (len(result.weights), result.gallery(2)._repr_html_().count("<img")) == (93, 2)


def test_a_model_of_whole_images_labels_whole_images(site, job):
    upload = {"file": ("new.zip", zipped(yolo([4, 5])))}
    for options, count in (({}, 2), ({"task": "boxes"}, 6)):
        batch = site.done("predictions", site.ok("POST", f"{job}/predictions", files=upload, data=options))
        assert batch["images"] == count, batch["error"]
