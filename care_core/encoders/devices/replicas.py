"""An image tower on every GPU."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from queue import LifoQueue

import torch
from torch import nn

from care_core.encoders import devices
from care_core.encoders.devices.memory import must_fit
from care_core.errors import InputError
from care_core.parallel import MAX_THREADS

IN_FLIGHT = 2  # Batches on a GPU: one runs while the next is queued.

log = logging.getLogger(__name__)


class Replicas:
    """A spare GPU gets its copy once those before it are busy, so a little work leaves it alone."""

    def __init__(self, tower: nn.Module, compute: devices.Compute) -> None:
        self._original, self._devices = tower, (compute.device, *compute.spares)
        self._towers: dict[int, nn.Module | None] = {0: tower}  # None on a GPU that has proved of no use.
        self._free: LifoQueue[int] = LifoQueue()
        places = MAX_THREADS if compute.device.type == "cpu" else IN_FLIGHT
        for number in sorted(list(range(len(self._devices))) * places, reverse=True):
            self._free.put(number)

    @contextmanager
    def free(self) -> Iterator[tuple[nn.Module, torch.device]]:
        """Waits for a device that can take a batch."""
        while (tower := self._tower(number := self._free.get())) is None:
            pass
        try:
            yield tower, self._devices[number]
        finally:
            self._free.put(number)

    def _tower(self, number: int) -> nn.Module | None:
        if number not in self._towers:
            with devices.turn(device := self._devices[number]):
                if number not in self._towers:
                    self._towers[number] = self._copy(device)
        return self._towers[number]

    def _copy(self, device: torch.device) -> nn.Module | None:
        if not (cause := devices.fault(device)):
            try:
                with must_fit("The encoder"):
                    # Found in the memo, the weights are not first doubled on the device that they come from.
                    memo = {id(one): one.to(device) for one in self._original.buffers()}
                    memo |= {id(one): nn.Parameter(one.to(device), False) for one in self._original.parameters()}
                    return deepcopy(self._original, memo)
            except InputError:
                cause = f"{device} has no room for the encoder"
        log.warning("Passing over a device, since %s", cause)
        return None
