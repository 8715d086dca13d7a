"""`care doctor`."""

import argparse
from collections.abc import Mapping
from importlib.util import find_spec

from care_core.errors import CareError, some
from care_core.service import health
from care_core.service.settings import Settings
from care_core.service.storage.store import Store


def run(args: argparse.Namespace) -> None:
    store = Store(Settings.load())
    store.settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)  # So that a new store is told as such.
    if args.worker:
        failed = _failing(store, {"worker": health.own_worker})
    else:
        failed = _failing(store, health.READY)
        further = {name: check for name, (check, needs) in health.FURTHER.items() if not needs & failed}
        failed |= _failing(store, further | {"device": _device})
    if failed:
        raise CareError(f"These checks failed: {some(failed, 10)}.")


def _failing(store: Store, wanted: Mapping[str, health.Probe]) -> set[str]:
    failed = set()
    for name, passed, text in health.run(store, wanted):
        print(f"{'ok' if passed else 'FAILED':7}{name:10}{text}", flush=True)
        if not passed:
            failed.add(name)
    return failed


def _device(store: Store) -> str:
    if not find_spec("torch"):
        return "none: without torch, this installation can serve the API but cannot be a worker"
    from care_core.encoders.devices import choose

    return str(choose(store.settings.device, store.settings.precision))
