"""Checks a real GPU, with random weights and no network. CARE_DEVICE and CARE_PRECISION choose it.

python -m benchmarks.devices.gpu [CHECK...]
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.devices.feeding import as_an_attempt
from care_core.parallel import cores
from care_core.service.settings import Settings

CHECKS = ("agreement", "memory", "cleaning", "speed")
MOST_SECONDS = 300


def _passes(checks: list[str]) -> bool:
    import torch  # Here, since each process that decodes images imports this module.

    from benchmarks.devices import gpu_checks
    from care_core.encoders.devices import choose

    settings, passed = Settings.load(), True
    if (compute := choose(settings.device, settings.precision)).device.type == "cpu":
        print("This machine has no GPU that works.", file=sys.stderr)
        return False
    card = torch.cuda.get_device_name(compute.device) if compute.device.type == "cuda" else "Apple"
    print(f"{1 + len(compute.spares)} x {card}, {compute}, torch {torch.__version__}, {cores()} cores", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        names = gpu_checks.untrained_encoders(Path(folder))
        for check in checks:
            for row in getattr(gpu_checks, check)(compute, names):
                verdict = "" if row.passed is None else "ok" if row.passed else "MISSED"
                print(f"{verdict:7}{check:10}{row.what:32}{row.found}", flush=True)
                passed &= verdict != "MISSED"
    return passed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checks", nargs="*", choices=CHECKS, metavar="CHECK", help="Of %(choices)s. By default, all.")
    started = time.monotonic()
    passed = as_an_attempt(_passes, parser.parse_args().checks or CHECKS)
    print(f"It took {(seconds := time.monotonic() - started):.0f} s (target {MOST_SECONDS}).")
    return 0 if passed and seconds <= MOST_SECONDS else 1


if __name__ == "__main__":
    sys.exit(main())
