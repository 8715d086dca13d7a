import pytest

from care_core.datasets.ingest import Entry
from care_core.errors import InputError
from care_core.schemas.config import JobOptions
from care_core.service.jobs.class_map import ClassMap
from worker.inputs import Names, resolve

CLASSES = ["cafe\u0301", "tea"]
FILES = ["cafe\u0301/a/1.png", "cafe\u0301/a/2.png", "tea/3.png", "4.png"]
IMAGES = [
    Entry(file, "train", label, b"", 0, 0)
    for file, label in zip(FILES, [CLASSES[0], CLASSES[0], "tea", None], strict=True)
]


def test_names_are_matched_however_they_are_typed():
    config = JobOptions(
        method="care",
        protected_classes=["caf\u00e9"],
        verified=["tea/", "./4.png"],
        groups={"video": ["caf\u00e9\\a"]},
        truth={"tea/3.png": "caf\u00e9"},
        predictions={"tea/3.png": {"tea": 0.5}},
        class_vectors={"tea": [1, 2], "caf\u00e9": [3, 4]},
    )
    found = resolve(config, config, Names(IMAGES, ClassMap(CLASSES, {})))
    assert config.protected_classes == CLASSES[:1]
    assert found.columns["verified"].tolist() == [False, False, True, False]
    assert found.columns["groups"].tolist() == [0, 0, 2, 3]
    assert found.truth.tolist() == [-1, -1, 0, -1]
    assert found.predictions["predictions"][1:3].tolist() == [[0.5, 0.5], [0.25, 0.75]]
    assert found.class_vectors.tolist() == [[3, 4], [1, 2]]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"descriptions": {"milk": "white"}}, "descriptions: the dataset has no class 'milk'"),
        ({"verified": ["tea/9.png"]}, "no image or folder 'tea/9.png'"),
        ({"groups": {"a": ["tea"], "b": ["tea/3.png"]}}, "one group only"),
        ({"class_vectors": {"tea": [1]}}, "no vector for"),
        ({"predictions": {"4.png": dict.fromkeys(CLASSES, 0.9)}}, "sum to more than 1"),
    ],
)
def test_mismatches_are_named(options, words):
    with pytest.raises(InputError, match=words):
        resolve(config := JobOptions(method="care", **options), config, Names(IMAGES, ClassMap(CLASSES, {})))
