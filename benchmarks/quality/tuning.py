"""What `adaptformer` gains over `head` on EuroSAT with CLIP ViT-B/32, and what `ibc` does."""

import argparse
from pathlib import Path

from benchmarks.data.families import Trial
from benchmarks.data.sets import Case
from benchmarks.harness.printing import print_table
from benchmarks.quality.runs import Log

TUNED = {"tuning": "adaptformer", "epochs": 3}
RUNS = [
    ("eurosat-lt", "joint20", "`care`, `head`, 3 epochs", {"method": "care", "epochs": 3}),
    ("eurosat-lt", "joint20", "`care`, `head`, 20 epochs", {"method": "care"}),
    ("eurosat-lt", "joint20", "`care`, `adaptformer`, 3 epochs", {"method": "care", **TUNED}),
    ("eurosat-lt", "joint50", "`ibc`", {"method": "ibc"}),
    ("cifar100-lt", "joint50", "`ibc`", {"method": "ibc"}),
    ("eurosat-lt", "joint50", "`calibrated`", {"adapter": False}),
    ("eurosat-lt", "joint50", "`calibrated` with the tuned expert", {**TUNED, "adapter": False}),
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="The folder of benchmark data.")
    parser.add_argument("--log", type=Path, help="Keeps each run's figures. Runs that it holds are not repeated.")
    args = parser.parse_args()
    log, rows = Log(args.log), []
    for dataset, case, title, options in RUNS:
        figures = log.ours(Trial.of(Case(args.data, dataset, case)), title, 1, **options)
        columns = (figures.get(name, "") for name in ("wrong_after", "tail_wrong_after", "test_accuracy"))
        rows.append([f"{dataset} {case}", title, *columns])
    print_table(["Case", "Run", "Wrong labels", "Wrong in the tail", "Test accuracy"], rows)


if __name__ == "__main__":
    main()
