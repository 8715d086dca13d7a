"""The data and the scorer behind the benchmarks of boxes and tags."""

import io
import zipfile

import numpy as np
import pytest
from PIL import Image

from benchmarks.data import aquarium
from benchmarks.data.families import SUPERCLASSES
from benchmarks.data.images import Images
from benchmarks.data.tagged import add_tag_noise, draw_tiles
from benchmarks.quality.tasks.tags import score_tags


def test_yolo_lines_become_boxes_and_tags(tmp_path):
    Image.new("RGB", (200, 100)).save(stream := io.BytesIO(), "JPEG")
    with zipfile.ZipFile(tmp_path / "aquarium.zip", "w") as archive:
        archive.writestr("data.yaml", "names: [shark, fish]")
        for name, lines in (("a", "1 0.5 0.5 0.2 0.4\n0 0.1 0.1 0.2 0.2"), ("b", "")):
            archive.writestr(f"train/images/{name}.jpg", stream.getvalue())
            archive.writestr(f"train/labels/{name}.txt", lines)
    boxes = aquarium.boxes(tmp_path)
    assert [box[:7] for box in boxes.boxes] == [("1", 80, 30, 40, 40, 200, 100), ("2", 0, 0, 40, 20, 200, 100)]
    assert [boxes.classes[label] for label in boxes.labels] == ["fish", "shark"]
    assert aquarium.tagged(tmp_path).truth.tolist() == [[True, True], [False, False]]


def test_noise_has_exactly_its_rates():
    truth = np.arange(1000).reshape(100, 10) % 4 == 0
    given = add_tag_noise(truth, 0.2, 0.02, np.random.default_rng(0))
    assert ((truth & ~given).sum(), (given & ~truth).sum()) == (50, 15)


def test_no_tile_is_used_twice_and_kindred_ones_go_together():
    names = [name for family in SUPERCLASSES.values() for name in family.split(", ")]
    tiles = draw_tiles(Images(names * 20, [True] * 2000, bytes), 100, seed=0)
    assert len(np.unique(tiles)) == 400
    families = tiles % 100 // 5
    assert (families[:, 0] == families[:, 1]).mean() > 0.25


def test_wrong_tags_are_counted_for_each_hundred_true_ones():
    truth = np.arange(50)[:, None] < [50, 40, 10]
    given, left = truth.copy(), truth.copy()
    given[:10, 0], given[40:, 2], left[:4, 1] = False, True, False
    wanted = {"wrong_before": 20, "wrong_after": 4, "tail_wrong_before": 100, "tail_wrong_after": 0}
    assert score_tags(truth, given, left) == pytest.approx(wanted | {"worst_tag_loss": 10})
