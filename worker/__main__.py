"""`python -m worker LANE DEVICE`. Under this module's name, multiprocessing does not run it again in each attempt."""

import sys

from worker.runtime.lane import main

if __name__ == "__main__":
    main(*sys.argv[1:])
