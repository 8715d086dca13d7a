"""A device that runs out of memory."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import torch

from care_core.errors import InputError

ADVICE = "Free it of other work, use a smaller encoder or dataset, or set CARE_DEVICE=cpu."
# MPS, cuBLAS and the CUDA driver raise a plain RuntimeError.
_SIGNS = ("out of memory", "Invalid buffer size", "STATUS_ALLOC_FAILED")


def is_out_of_memory(error: RuntimeError) -> bool:
    return isinstance(error, torch.OutOfMemoryError) or any(sign in str(error) for sign in _SIGNS)


def shrinking[Result](attempt: Callable[[int], Result], size: int) -> tuple[Result, int]:
    """Halves the `size` of a pass, in images, until the attempt fits. Returns its result, and the size that fitted."""
    while True:
        try:
            return attempt(size), size
        except RuntimeError as error:
            if not is_out_of_memory(error):
                raise
        if size == 1:
            raise InputError(f"Even one image does not fit in the device's memory. {ADVICE}")
        size //= 2


@contextmanager
def must_fit(what: str) -> Iterator[None]:
    """For work that cannot be done in smaller passes."""
    try:
        yield
    except RuntimeError as error:
        if is_out_of_memory(error):
            raise InputError(f"{what} does not fit in the device's memory. {ADVICE}") from None
        raise
