"""Where models run, and at what precision."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import torch

from care_core.errors import InputError, ModelError


@dataclass(frozen=True)
class Compute:
    device: torch.device
    dtype: torch.dtype  # The encoders'. Everything after them is float32.

    def __str__(self) -> str:
        return f"{self.device.type} {str(self.dtype).removeprefix('torch.')}"


def choose(device: str = "auto", precision: str = "auto") -> Compute:
    """CUDA, else MPS, else the CPU; bfloat16 where the hardware has it natively."""
    present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    if device not in ("auto", *present) or precision not in ("auto", "float32", "bfloat16"):
        raise InputError("The device is auto, cpu, cuda or mps, and the precision auto, float32 or bfloat16.")
    if device == "auto":
        device = next(name for name, found in present.items() if found)
    if not present[device]:
        raise ModelError(f"CARE_DEVICE is {device}, but this machine has no such device. Unset it to use the CPU.")
    if precision == "auto":
        precision = "bfloat16" if _native_bfloat16(device) else "float32"
    return Compute(torch.device(device), getattr(torch, precision))


def _native_bfloat16(device: str) -> bool:
    if device == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    features = torch.cpu.get_capabilities()
    return device == "cpu" and any(features.get(name) for name in ("avx512_bf16", "amx_bf16"))


@contextmanager
def one_thread_each() -> Iterator[None]:
    """For running a batch on each core, which beats splitting every operation across the cores."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)
