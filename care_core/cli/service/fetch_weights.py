"""`care fetch-weights`."""

import argparse
from importlib.util import find_spec

from care_core.errors import CareError
from care_core.schemas.encoders import PRESETS


def run(args: argparse.Namespace) -> None:
    """Loading an encoder fetches all that it needs, its tokenizer included, and shows that the files are whole."""
    if not find_spec("torch"):
        raise CareError("Fetching weights needs torch, which this installation lacks. Run it where a worker runs.")
    from huggingface_hub.constants import HF_HUB_CACHE

    from care_core.encoders.devices import choose
    from care_core.encoders.loading import load_encoder

    for name in args.encoders or sorted({name.partition("@")[0] for names in PRESETS.values() for name in names}):
        load_encoder(name, choose("cpu", "float32"))
        print(f"Fetched {name}", flush=True)
    print(f"The weights are in {HF_HUB_CACHE}. With HF_HUB_OFFLINE=1, jobs use them and ask no server.")
