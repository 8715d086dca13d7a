"""Loading a model without making its weights twice."""

from collections.abc import Callable
from typing import Any

from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

DRAWS = (Tensor.uniform_, Tensor.normal_, Tensor.erfinv_, nn.init.uniform_, nn.init.normal_, nn.init.kaiming_uniform_)


class Adopting(TorchFunctionMode):
    """Within it, this thread's new layers draw no weights, and take a checkpoint's own tensors instead of copies.

    Neither open_clip nor timm can load that way by itself. The tensors may be mapped from the file, so it must not
    change while the model is in use.
    """

    def __torch_function__(self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        weights = args[0] if args else kwargs.get("tensor")
        if isinstance(weights, nn.Parameter):
            if func in DRAWS:
                return weights
            if func is Tensor.copy_ and _layout(args[1]) == _layout(weights):
                weights.data = args[1]
                return weights
        return func(*args, **kwargs)


def _layout(tensor: Tensor) -> tuple[object, ...]:
    return tensor.dtype, tensor.shape, tensor.stride()
