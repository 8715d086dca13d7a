"""`care demo`: cleans the demo dataset, and scores the result against its true labels."""

import argparse
import csv
import io
import zipfile
from pathlib import Path

from care_core.cli.cleaning.clean import clean
from care_core.cli.cleaning.order import Order, check_out
from care_core.cli.options import read_flags
from care_core.outputs import Output
from care_core.service.datasets import demo


def run(args: argparse.Namespace) -> None:
    config = read_flags(args, templates=["a handwritten digit {}.", "a blurry picture of the number {}."])
    archive = args.out / "digits.zip"
    check_out(order := Order([archive], args.out, config, overwrite=args.overwrite))
    data, truth = demo.build()
    Output(args.overwrite or _holds_the_same(archive, data)).write(archive, [data])
    print(f"Wrote {archive}: {demo.CREDIT}.")
    clean(order, args.server)
    with (args.out / "labels.csv").open(newline="", encoding="utf-8") as table:
        wrong = [
            (row["given_label"] != truth[row["file"]], row["label"] != truth[row["file"]])
            for row in csv.DictReader(table)
        ]
    fixed, missed, broken = (wrong.count(case) for case in ((True, False), (True, True), (False, True)))
    print(
        f"Against the true labels: fixed {fixed} of {fixed + missed} wrong labels, and made {broken} right ones wrong. "
        f"Wrong labels went from {(fixed + missed) / len(wrong):.1%} to {(missed + broken) / len(wrong):.1%}."
    )


def _holds_the_same(archive: Path, data: bytes) -> bool:
    """Whether it is an earlier demo's, which differs only in its files' dates."""
    if not zipfile.is_zipfile(archive):
        return False
    with zipfile.ZipFile(archive) as old, zipfile.ZipFile(io.BytesIO(data)) as new:
        return {(one.filename, one.CRC) for one in old.filelist} == {(one.filename, one.CRC) for one in new.filelist}
