import csv
import json
import os
import re
import socket
import subprocess
import sys

import pytest

from benchmarks.harness.processes import CARE, Service, until
from benchmarks.harness.samples import COLOURS, colour_files, picture, true_colour, write_files, zipped
from care_core.schemas.encoders import DINO_B


def care(*arguments, cwd, **environment):
    command = [CARE, *map(str, arguments)]
    return subprocess.run(command, cwd=cwd, env=os.environ | environment, capture_output=True, text=True, timeout=600)


def table(folder):
    with (folder / "labels.csv").open(newline="", encoding="utf-8") as stream:
        return {row["file"]: row for row in csv.DictReader(stream)}


def test_help_loads_nothing_heavy():
    code = "import sys, care_core.cli.main as m; m.build_parser().format_help(); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"torch", "numpy", "sqlalchemy", "fastapi", "celery", "httpx2"} & set(loaded)


def test_a_folder_an_archive_and_a_server_give_the_same_labels(tmp_path, tiny_clip, model_dir):
    files = colour_files() | {"red/[bold]broken.jpg": b""}
    write_files(tmp_path / "colours", files)
    (tmp_path / "colours.zip").write_bytes(zipped({f"colours/{name}": data for name, data in reversed(files.items())}))
    service = Service(tmp_path, model_dir=model_dir)
    try:
        for out, *source in (["a", "colours"], ["b", "colours.zip"], ["c", "colours", "--server", service.url]):
            done = care(
                "clean", *source, "--out", out, "--encoders", tiny_clip, cwd=tmp_path, CARE_DATA_DIR=f"{out}-data"
            )
            assert done.returncode == 0, done.stderr
            assert "Changed 9 labels" in done.stdout
            assert "'red/[bold]broken.jpg': the file is empty" in done.stdout
            assert {path.name for path in (tmp_path / out).iterdir()} == {
                ".care-written.json",
                "labels.csv",
                "report.json",
                "report.html",
                "adapter.safetensors",
            }
    finally:
        service.stop()
    assert table(tmp_path / "a") == table(tmp_path / "b") == table(tmp_path / "c")
    assert all(row["label"] == true_colour(file) for file, row in table(tmp_path / "a").items())


def test_the_users_rules(tmp_path, tiny_clip):
    write_files(tmp_path / "set", colour_files() | {"_unlabeled/green-500.png": picture(COLOURS["green"], 500)})
    options = {"encoders": [tiny_clip], "groups": {"video": ["green/green-010.png", "green/green-011.png"]}}
    (tmp_path / "job.json").write_text(json.dumps(options))
    rules = ["--protected-classes", "blue", "--verified", "green/red-000.png"]
    done = care("clean", "set", "--out", "out", "--config", "job.json", *rules, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    found = {
        file: (row["label"], row["suggested_label"], row["action"]) for file, row in table(tmp_path / "out").items()
    }
    assert found["green/red-000.png"] == ("green", "green", "keep")
    assert found["green/red-001.png"][:2] == ("red", "red")
    assert found["blue/green-000.png"] == ("blue", "green", "review")
    assert found["_unlabeled/green-500.png"][0] == "green"


def test_a_leak_fails_a_ci_run_once_the_results_are_written(tmp_path, tiny_clip):
    files = {f"train/{name}": data for name, data in colour_files(8, 0).items()}
    write_files(tmp_path / "set", files | {"test/red/copy.png": files["train/red/red-000.png"]})
    gates = ["--fail-on-leak", "--max-noise", "0.5"]
    done = care("clean", "set", "--out", "out", "--encoders", tiny_clip, *gates, cwd=tmp_path)
    assert (done.returncode, len(table(tmp_path / "out"))) == (3, 25)
    assert done.stderr.endswith("2 images are part of a leak between the splits.\n")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["missing"], "no file or folder"),
        (["set", "--name-pattern", "{label}-0[0-9]"], "fits no file"),
        (["set", "--epochs", "0"], "epochs: Input should be greater"),
        (["set", "--protected-classes", "pink"], "no class 'pink'"),
    ],
)
def test_errors_name_their_cause(tmp_path, arguments, words):
    write_files(tmp_path / "set", colour_files(3))
    done = care("clean", *arguments, "--out", "out", cwd=tmp_path)
    assert done.returncode == 1
    assert words in done.stderr
    assert "Traceback" not in done.stderr


def test_a_port_in_use(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "Choose another" in care("serve", "--port", taken.getsockname()[1], cwd=tmp_path).stderr


def test_the_demo_fixes_most_wrong_labels(tmp_path):
    done = care("demo", "--encoders", f"{DINO_B}@56", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    before, after = map(float, re.search(r"from ([\d.]+)% to ([\d.]+)%", done.stdout).groups())
    assert after < before / 4


def test_corrupt_then_tune_across_a_kill_then_score(tmp_path, tiny_clip, data_dir):
    files = {f"train/{name}": data for name, data in colour_files(40, 0).items()}
    write_files(tmp_path / "set", files | {f"test/{name}": data for name, data in colour_files(4, 0, seed=1).items()})
    made = care(
        "corrupt", "set", "--out", "noisy", "--imbalance", 2, "--noise", "pair-flip", "--rate", 0.125, cwd=tmp_path
    )
    assert "Kept 88 of 120 training images, from 40 to 20 in a class, and made 11 labels wrong" in made.stdout, (
        made.stderr
    )

    arguments = ["clean", "noisy/dataset.zip", "--out", "out", "--truth", "noisy/truth.json", "--encoders", tiny_clip]
    arguments += ["--tuning", "adaptformer", "--epochs", "40"]
    with subprocess.Popen([CARE, *arguments], cwd=tmp_path) as first:
        saved = until(lambda: list(data_dir.glob("blobs/checkpoints/*/*/fold-0")))[0]
        first.terminate()
    assert (first.returncode, saved.exists(), list((tmp_path / "out").iterdir())) == (130, True, [])
    done = care(*arguments, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert not list(data_dir.glob("blobs/checkpoints/*"))

    report = json.loads((tmp_path / "out/report.json").read_text())
    assert f"tuned {tiny_clip}" in report["expert_weights"]
    as_given, *_, as_returned = report["evaluation"]["remaining_noise"]
    assert (as_given, as_returned) == (0.125, 0)
    perfect = {key: {"accuracy": 1, "macro_f1": 1} for key in ["all", "head", "medium", "tail"]}
    assert report["evaluation"]["labels"] == report["evaluation"]["model"] == perfect
