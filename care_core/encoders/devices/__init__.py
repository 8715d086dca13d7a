"""Where models run, and at what precision."""

import logging
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass

import torch
from torch import Tensor

from care_core.errors import InputError, ModelError
from care_core.schemas.devices import is_device

log = logging.getLogger(__name__)

_turns: dict[tuple[str, int], AbstractContextManager[object]] = {}


@dataclass(frozen=True)
class Compute:
    device: torch.device
    dtype: torch.dtype  # The encoders'. Everything after them is float32.
    spares: tuple[torch.device, ...] = ()  # Further GPUs, which may share the embedding. They are not yet proven.

    def __str__(self) -> str:
        return f"{self.device.type} {str(self.dtype).removeprefix('torch.')}"


def choose(device: str = "auto", precision: str = "auto") -> Compute:
    """The first that can compute of the CUDA devices, MPS and the CPU; bfloat16 where the hardware has it natively."""
    if not is_device(device) or precision not in ("auto", "float32", "bfloat16"):
        raise InputError("The device is auto, cpu, cuda, cuda:N or mps, and the precision auto, float32 or bfloat16.")
    named = [one for one in _present() if device in ("auto", one.type, str(one))]
    cause = "this machine has no such device"
    for number, one in enumerate(named):
        if not (cause := fault(one)):
            wanted = precision == "bfloat16" or (precision == "auto" and _native_bfloat16(one))
            spares = tuple(other for other in named[number + 1 :] if other.type == one.type)
            return Compute(one, torch.bfloat16 if wanted else torch.float32, spares)
        log.warning("Passing over a device, since %s", cause)
    raise ModelError(f"The device {device} cannot be used, since {cause}. Set CARE_DEVICE to auto or cpu.")


def _present() -> list[torch.device]:
    cards = range(torch.cuda.device_count() if torch.cuda.is_available() else 0)
    current = torch.cuda.current_device() if torch.cuda.is_initialized() else 0  # A program may have set its own.
    names = [f"cuda:{card}" for card in sorted(cards, key=lambda card: card != current)]
    return [torch.device(name) for name in (*names, *["mps"] * torch.backends.mps.is_available(), "cpu")]


def fault(device: torch.device) -> str:
    """Why the device cannot compute, or nothing. torch also lists cards that it has no kernels for, and full ones."""
    if device.type == "cpu":
        return ""
    try:
        with turn(device):
            ones = torch.ones(1, 1, 4, 4, device=device)
            total = float(torch.conv2d(ones @ ones, ones))
    except Exception as error:  # The driver, cuBLAS and cuDNN each fail in their own way.
        return f"{device} fails a small computation ({str(error).strip().partition('\n')[0]})"
    return "" if total == 64 else f"{device} gets a small computation wrong"


def _native_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device) >= (8, 0)
    features = torch.cpu.get_capabilities()
    return device.type == "cpu" and any(features.get(name) for name in ("avx512_bf16", "amx_bf16"))


def turn(device: torch.device) -> AbstractContextManager[object]:
    """One thread at a time gives a GPU work. MPS can crash otherwise, and CUDA would hold each thread's activations."""
    if device.type == "cpu":
        return nullcontext()
    return _turns.setdefault((device.type, device.index or 0), threading.RLock())


def send(tensor: Tensor, device: torch.device) -> Tensor:
    """From the CPU. A plain copy would first wait for all the work that a CUDA device has queued."""
    return tensor.pin_memory().to(device, non_blocking=True) if device.type == "cuda" else tensor.to(device)


@contextmanager
def one_thread_each() -> Iterator[None]:
    """For running a batch on each core, which beats splitting every operation across the cores."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)
