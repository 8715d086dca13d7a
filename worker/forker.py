"""Imports torch and the stages once. For each line `KIND ID TOKEN`, forks an attempt and prints its exit code."""

import gc
import os
import sys
from contextlib import suppress
from importlib import import_module

from worker import pipeline


def main() -> None:
    answers = os.dup(sys.stdout.fileno())
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # So that nothing that a library prints passes for an answer.
    gc.disable()  # Imports make much to search and no garbage.
    for stage in ("embed", "clean", "export", "assist", "predict"):
        import_module(f"worker.stages.{stage}")
    gc.freeze()  # A collection in the child would copy every page that the imports filled.
    gc.enable()
    for line in sys.stdin:
        if not (child := os.fork()):
            try:
                os.close(answers)
                pipeline.attempt(*line.split())
            finally:
                os._exit(1)
        os.write(answers, b"%d\n" % os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))


if __name__ == "__main__":
    with suppress(BrokenPipeError):  # The worker has ended.
        main()
    os._exit(0)
