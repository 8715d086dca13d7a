"""Matrix products through oneDNN.

On x86, torch sends float32 ones to MKL, which leaves AMD's wide vector units idle. oneDNN picks its kernels by what the
processor can do, and is more than twice as fast there.
"""

import threading
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import linear
from torch.overrides import TorchFunctionMode

AVAILABLE = torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability().startswith("AVX")
LEAST_WORK = 2**22  # Multiplications. Below this, setting a kernel up costs more than it saves.


def _suits(input: Tensor, weight: Tensor) -> bool:
    if not (AVAILABLE and input.is_cpu and input.dtype == weight.dtype and input.numel() * len(weight) >= LEAST_WORK):
        return False
    return input.dtype == torch.float32 or (
        input.dtype == torch.bfloat16 and torch.ops.mkldnn._is_mkldnn_bf16_supported()
    )


def _product(input: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    product: Tensor = torch.ops.mkldnn._linear_pointwise(input, weight, bias, "none", [], "")
    return product


def quick_linear(input: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`input @ weight.T + bias`, where no gradient is wanted."""
    return _product(input, weight.contiguous(), bias) if _suits(input, weight) else linear(input, weight, bias)


class QuickLinears(TorchFunctionMode):
    """Within it, this thread runs every linear layer through oneDNN.

    The weights of `frozen` are copied into the kernels' own layout once, which saves doing so for every batch.
    """

    def __init__(self, frozen: nn.Module) -> None:
        super().__init__()
        self._lasting = {weights.untyped_storage().data_ptr() for weights in frozen.parameters()}
        self._packed: dict[tuple[object, ...], Tensor] = {}
        self._packing = threading.Lock()

    def __torch_function__(self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None) -> Any:
        return (self._linear if func is linear else func)(*args, **kwargs or {})

    def _linear(self, input: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
        if not (_suits(input, weight) and weight.untyped_storage().data_ptr() in self._lasting):
            return quick_linear(input, weight, bias)
        rows = input.numel() // input.shape[-1]
        key = weight.data_ptr(), weight.shape, weight.stride(), rows  # Some layers cut theirs from a larger table.
        with self._packing:
            if key not in self._packed:
                self._packed[key] = torch.ops.mkldnn._reorder_linear_weight(weight.contiguous(), rows)
        return _product(input, self._packed[key], bias)
