"""`care migrate`."""

import argparse

from care_core.service.settings import Settings
from care_core.service.storage.store import Store


def run(_: argparse.Namespace) -> None:
    Store(Settings.load()).prepare()
    print("The tables are up to date.")
