"""`care onnx`: an adapter and its encoders as one ONNX file."""

import argparse

from care_core.models.to_onnx import to_onnx
from care_core.models.weights import read_weights
from care_core.outputs import Output


def run(args: argparse.Namespace) -> None:
    output = Output(args.overwrite, [args.adapter])
    output.check(args.out)
    args.out.parent.mkdir(parents=True, exist_ok=True)
    output.write(args.out, [to_onnx(read_weights(args.adapter), args.encoders)])
    print(f"Wrote {args.out} ({args.out.stat().st_size / 1e6:,.0f} MB)")
