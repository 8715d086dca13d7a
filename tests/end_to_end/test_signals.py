"""However `care clean` is stopped, no copy of the dataset stays among the results."""

import signal
import subprocess

import pytest

from benchmarks.harness.processes import CARE, until
from benchmarks.harness.samples import colour_files, zipped


@pytest.fixture
def start(tmp_path, tiny_clip):
    """Starts a run that never ends, and waits until it has unpacked the dataset. Gives it and its hidden folder."""
    (tmp_path / "d.zip").write_bytes(zipped(colour_files()))
    endless = ["--encoders", tiny_clip, "--tuning", "adaptformer", "--epochs", "1000", "--batch-size", "1"]
    processes = []

    def run(on_hang_up=signal.SIG_DFL):
        def packs():
            return {path.parents[4] for path in tmp_path.glob("out/.*/blobs/datasets/*/*/images.pack")}

        before, handler = packs(), signal.signal(signal.SIGHUP, on_hang_up)  # The command inherits this.
        processes.append(subprocess.Popen([CARE, "clean", "d.zip", "--out", "out", *endless], cwd=tmp_path))
        signal.signal(signal.SIGHUP, handler)
        return processes[-1], until(lambda: packs() - before).pop()

    yield run
    for process in processes:
        process.kill()
        process.wait()


def test_a_hang_up_clears_up_unless_it_is_ignored(start, tmp_path):
    process, _ = start()
    process.send_signal(signal.SIGHUP)
    assert (process.wait(30), list((tmp_path / "out").iterdir())) == (129, [])
    under_nohup, _ = start(signal.SIG_IGN)
    under_nohup.send_signal(signal.SIGHUP)
    with pytest.raises(subprocess.TimeoutExpired):
        under_nohup.wait(1)


def test_the_next_run_removes_what_a_killed_one_left_and_spares_a_live_one(start, tmp_path):
    killed, left = start()
    _, live = start()
    assert left.exists()
    killed.kill()
    killed.wait()
    _, new = start()
    assert set((tmp_path / "out").iterdir()) == {live, new}
