"""Loading a model without making its weights twice."""

from collections.abc import Callable
from typing import Any

from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

DRAWS = (Tensor.uniform_, Tensor.normal_, nn.init.uniform_, nn.init.normal_, nn.init.kaiming_uniform_)
TRUNCATING = (Tensor.erfinv_, Tensor.mul_, Tensor.add_, Tensor.clamp_)  # What makes a uniform draw a truncated normal.


class Adopting(TorchFunctionMode):
    """Within it, this thread's new layers draw no weights, and take a checkpoint's own tensors instead of copies.

    Those may be mapped from the file, so it must not change while the model is in use.
    """

    def __init__(self) -> None:
        super().__init__()
        self._blank: set[int] = set()

    def __torch_function__(self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        weights = args[0] if args else kwargs.get("tensor")
        if isinstance(weights, nn.Parameter):
            if func in DRAWS or (func in TRUNCATING and id(weights) in self._blank):
                self._blank.add(id(weights))
                return weights
            if func is Tensor.copy_:
                self._blank.discard(id(weights))
                if (args[1].dtype, args[1].shape, args[1].stride()) == (weights.dtype, weights.shape, weights.stride()):
                    weights.data = args[1]
                    return weights
        return func(*args, **kwargs)
