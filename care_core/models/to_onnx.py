"""An adapter with its encoders as one ONNX file, from resized pixels to probabilities."""

import logging
import warnings
from collections.abc import Sequence

import torch
from onnxscript.ir.passes.common import ClearMetadataAndDocStringPass
from torch import Tensor, nn

from care_core.encoders.devices import choose
from care_core.errors import LimitError, ModelError
from care_core.models.adapter import Adapter
from care_core.models.weights import Weights

OPSET = 18
MAX_WEIGHT_BYTES = 2 * 10**9  # An ONNX file is one protobuf message, which ends at 2 GiB.


class _Whole(nn.Module):
    def __init__(self, adapter: Adapter) -> None:
        super().__init__()
        self.adapter = adapter
        self.towers = nn.ModuleList(encoder.visual for encoder in adapter.encoders)

    def forward(self, pixels: list[Tensor]) -> Tensor:
        pairs = zip(self.adapter.encoders, pixels, strict=True)
        return self.adapter.probabilities([encoder.see(own) for encoder, own in pairs])


def to_onnx(weights: Weights, encoders: Sequence[str] | None = None) -> bytes:
    """In float32. The inputs `pixels_0`, `pixels_1`... are [B, size, size, 3] bytes."""
    adapter = Adapter(weights, choose("cpu", "float32"), encoders)
    whole = _Whole(adapter).eval()
    if (size := sum(tensor.nbytes for tensor in whole.state_dict().values())) > MAX_WEIGHT_BYTES:
        raise LimitError(
            f"The encoders hold {size / 1e9:.1f} GB, and an ONNX file at most {MAX_WEIGHT_BYTES / 1e9:.0f} GB. Train "
            "with fewer or smaller encoders, or use the adapter as it is."
        )
    preprocessing = [encoder.preprocessing for encoder in adapter.encoders]
    program = _export(whole, [torch.zeros(2, each.size, each.size, 3, dtype=torch.uint8) for each in preprocessing])
    ClearMetadataAndDocStringPass()(program.model)  # Every node holds a stack trace, with this machine's paths.
    description = adapter.description.model_copy(update={"preprocessing": preprocessing})
    program.model.metadata_props.update(description.metadata())
    data: bytes = program.model_proto.SerializeToString()
    return data


def _export(whole: _Whole, example: list[Tensor]) -> torch.onnx.ONNXProgram:
    logging.getLogger("onnxscript").setLevel(logging.ERROR)  # It warns of every operation that it leaves unfolded.
    try:
        with warnings.catch_warnings(action="ignore"):
            program = torch.onnx.export(
                whole,
                (example,),
                input_names=[f"pixels_{position}" for position in range(len(example))],
                output_names=["probabilities"],
                dynamic_shapes=([{0: "batch"}] * len(example),),
                opset_version=OPSET,
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        cause = str(error.__cause__ or error).strip().partition("\n")[0]
        raise ModelError(f"torch cannot export these encoders to ONNX: {cause} Use the adapter as it is.") from error
    assert program is not None
    return program
