"""The quality comparison on a user's own dataset, with the default encoders."""

import numpy as np

from benchmarks.data.families import Trial
from benchmarks.data.images import Images
from benchmarks.harness.samples import colour_files, write_files
from benchmarks.quality.__main__ import main
from benchmarks.quality.scoring import score_labels


def test_the_scorer():
    images = Images(list("aaaabbbc"), [True] * 8, bytes)
    trial = Trial("whole", "set", "case", "synthetic", images, np.arange(8), np.array([0, 0, 0, 1, 1, 1, 1, 0]))
    figures = score_labels(trial, np.array([0, 0, 0, 2, 1, 1, 1, 2]))
    wanted = {"wrong_before": 25, "wrong_after": 12.5, "tail_wrong_before": 100, "tail_wrong_after": 0}
    assert figures.items() >= (wanted | {"wrong_among_tail_labels": 50}).items()


def test_any_clean_dataset_is_made_noisy_and_cleaned(tmp_path, capsys):
    main([str(write_files(tmp_path / "colours", colour_files(20, 0))), "--peers", "cleanlab"])
    rows = [line.strip("| ").split(" | ") for line in capsys.readouterr().out.split("\n\n")[1].splitlines()]
    assert rows[0] == ["Case", "Given", "Default", "cleanlab"]
    wrong = {case: (float(given), float(left)) for case, given, left, _ in rows[2:]}
    assert wrong["colours clean"] == (0, 0)
    assert wrong["colours joint20"][1] < 10 < wrong["colours joint20"][0] == 20
