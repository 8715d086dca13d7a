"""The manual's examples, as code that can be called."""

import re
from pathlib import Path

MANUAL = Path(__file__).parents[2] / "docs/guides/predict.md"


def onnx_example(folder):
    """The `predict` of the manual's example, for the model.onnx in `folder`."""
    code = next(
        block for block in re.findall(r"```python\n(.*?)```", MANUAL.read_text(), re.S) if "onnxruntime" in block
    )
    names = {}
    exec(code.replace('"model.onnx"', repr(str(folder / "model.onnx"))), names)
    return names["predict"]
