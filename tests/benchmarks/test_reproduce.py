"""The reproduction command, on tiny folders in the layouts of the paper's real-noise datasets."""

import json

import pytest

from benchmarks.data import public_sets
from benchmarks.harness.samples import COLOURS, picture, write_files
from benchmarks.quality import reproduce

NAMES = list(COLOURS)
TRAIN, TEST = ([(f"{split}{number}", number % 3) for number in range(12)] for split in "ab")


def lines(rows):
    return "".join(f"{row}\n" for row in rows).encode()


def images(pattern, items):
    return {
        pattern.format(key=key, name=NAMES[label]): picture(COLOURS[NAMES[label]], int(key[1:])) for key, label in items
    }


FOLDERS = {
    "webvision50": images("google/{key}.jpg", TRAIN)
    | images("val_images_256/{key}.jpg", TEST)
    | {
        "info/synsets.txt": lines(f"n0{number} {name}, a colour" for number, name in enumerate(NAMES)),
        "info/train_filelist_google.txt": lines(
            [*(f"google/{key}.jpg {label}" for key, label in TRAIN), "google/x.jpg 50"]
        ),
        "info/val_filelist.txt": lines(f"{key}.jpg {label}" for key, label in TEST),
    },
    "food101n": images("Food-101N_release/images/{name}/{key}.jpg", TRAIN)
    | images("food-101/images/{name}/{key}.jpg", TEST)
    | {
        "Food-101N_release/meta/imagelist.tsv": lines(
            ["class_name/key", *(f"{NAMES[n]}/{key}.jpg" for key, n in TRAIN)]
        ),
        "food-101/meta/test.txt": lines(f"{NAMES[label]}/{key}" for key, label in TEST),
    },
    "clothing1m": images("images/{key}.jpg", TRAIN + TEST)
    | {
        "category_names_eng.txt": lines(NAMES),
        "noisy_label_kv.txt": lines(f"images/{key}.jpg {label}" for key, label in TRAIN),
        "clean_label_kv.txt": lines(f"images/{key}.jpg {label}" for key, label in TEST),
        "noisy_train_key_list.txt": lines(f"images/{key}.jpg" for key, _ in TRAIN),
        "clean_test_key_list.txt": lines(f"images/{key}.jpg" for key, _ in TEST),
    },
}


@pytest.mark.parametrize("name", FOLDERS)
def test_a_table_from_a_folder(name, tmp_path, tiny_clip, capsys):
    root = write_files(tmp_path / name, FOLDERS[name])
    found = public_sets.load(name, root)
    assert [found.classes[label] for label in found.labels] == [NAMES[label] for _, label in TRAIN + TEST]
    assert found.train.tolist() == [True] * 12 + [False] * 12
    options = {"recipe": "paper", "encoders": [tiny_clip], "epochs": 1}
    reproduce.main([str(root), "--tables", name, "--options", json.dumps(options)])
    assert capsys.readouterr().out.count("| real |") == len(reproduce.ACCURACIES[name])
