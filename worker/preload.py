"""What the fork server imports once, so that no attempt has to."""

import atexit
import gc
import os
import signal
from importlib import import_module

signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent, which stops its children in order.
gc.disable()  # Imports make much to search and no garbage.
for module in ("pipeline", "jobs", "stages.assist", "stages.predict"):
    import_module(f"worker.{module}")
gc.freeze()  # A collection in a child would copy every page that the imports filled.
gc.enable()
atexit.register(os._exit, 0)  # Unloading torch takes a second.
