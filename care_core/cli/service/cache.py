"""`care cache clear`."""

import argparse

from care_core.service.settings import Settings
from care_core.service.storage import cache
from care_core.service.storage.store import Store


def run(_: argparse.Namespace) -> None:
    store = Store(Settings.load())
    store.prepare()
    vectors, runs = cache.clear(store)
    print(f"Removed {vectors:,} cached features, and the checkpoints of {runs:,} unfinished runs.")
