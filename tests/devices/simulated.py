"""Two GPUs, simulated on the CPU. Importing this registers them with torch for good, so it needs a process of its own.

They refuse what CUDA or MPS refuse: mixed devices, `.numpy()`, the CPU's generators, float64, `scatter_reduce` of whole
numbers, and two threads at once. They count the syncs: the operations for which the host would wait for the device.
"""

import threading
from collections import Counter
from contextlib import nullcontext

import torch
from torch.utils.backend_registration import _setup_privateuseone_for_python_backend

_setup_privateuseone_for_python_backend("sim")
torch.sim.get_amp_supported_dtype = lambda: [torch.bfloat16]

aten = torch.ops.aten
CPU = torch.device("cpu")
DEVICES = [torch.device("sim", index) for index in range(2)]
# The host needs their values, or the size of their result.
READ_BACK = {"_local_scalar_dense", "nonzero", "bincount", "masked_select", "equal", "repeat_interleave"}
INDEXING = {"index", "index_put", "index_put_", "_index_put_impl_"}

syncs, operations = Counter(), Counter()  # By operation, and by device.
broken = set()  # Devices on which every computation fails.
_busy = {device: threading.RLock() for device in DEVICES}


class Simulated(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    @staticmethod
    def __new__(cls, data, device):
        if data.dtype == torch.float64:
            raise TypeError("The device has no float64.")
        layout = {"strides": data.stride(), "storage_offset": data.storage_offset(), "dtype": data.dtype}
        with torch.inference_mode(False) if torch.is_inference_mode_enabled() else nullcontext():
            tensor = cls._make_wrapper_subclass(cls, data.shape, device=device, **layout)
        tensor.held = data
        return tensor

    def __repr__(self):
        return f"Simulated({self.held!r})"

    def tolist(self):
        return self.cpu().tolist()

    @classmethod
    def __torch_dispatch__(cls, func, types, args=(), kwargs=None):
        return _run(func, *args, **kwargs or {})


def _each(change, value):
    if isinstance(value, list | tuple):
        return type(value)([_each(change, part) for part in value])
    return change(value) if isinstance(value, torch.Tensor) else value


def _run(func, *args, **kwargs):
    name, sources, on_cpu = func.overloadpacket.__name__, set(), []

    def unwrapped(tensor):
        if type(tensor) is Simulated:
            sources.add(tensor.device)
            return tensor.held
        if tensor.ndim and not (name in INDEXING and any(tensor is index for index in args[1])):
            on_cpu.append(tensor)
        return tensor

    plain, options = _each(unwrapped, args), {key: _each(unwrapped, value) for key, value in kwargs.items()}
    if name != "copy_" and (on_cpu or len(sources) > 1):
        raise RuntimeError(f"{name} got tensors on several devices.")
    if kwargs.get("generator") or (name.startswith("scatter_reduce") and args[0].dtype == torch.int64):
        raise RuntimeError(f"The device cannot run {name} with these arguments.")
    target = options.pop("device", None) or (args[0].device if name == "copy_" else next(iter(sources)))
    leaves = target == CPU
    device = next(iter(sources)) if leaves else DEVICES[target.index or 0]
    if device in broken:
        raise RuntimeError("no kernel image is available for execution on the device")
    if not _busy[device].acquire(blocking=False):
        raise RuntimeError("Two threads use the device at once.")
    try:
        operations[device] += 1
        syncs[name] += leaves or _waits(name, args)
        result = func(*plain, **options)
    finally:
        _busy[device].release()
    if func._schema.is_mutable:
        written = kwargs.get("out", args[0])
        if torch.Tag.inplace_view in func.tags:
            written.data = Simulated(written.held, device)
        return None if result is None else written
    return result if leaves else _each(lambda tensor: Simulated(tensor, device), result)


def _waits(name, args):
    if name == "copy_":
        return args[1].is_cpu
    if name in INDEXING:
        fills = name != "index" and len(args[1]) == 1 and args[2].is_cpu  # torch turns that into `masked_fill_`.
        return not fills and any(index is not None and (index.is_cpu or index.dtype == torch.bool) for index in args[1])
    return name in READ_BACK or "unique" in name


def _register(library, *operators):
    """For those that make a tensor on the device out of none that is there."""
    for func in operators:
        library.impl(func, lambda *args, func=func, **kwargs: _run(func, *args, **kwargs), "PrivateUse1")


_library = torch.library.Library("aten", "IMPL")
_register(_library, aten.empty.memory_format, aten.empty_strided.default)
_register(_library, aten.arange.default, aten.arange.start, aten.arange.start_step, aten.eye.default)
_library.impl(
    "_copy_from", lambda source, target, non_blocking=False: _run(aten.copy_.default, target, source), "PrivateUse1"
)
