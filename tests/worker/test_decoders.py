import multiprocessing
from contextlib import closing

import numpy as np
import pytest

from benchmarks.harness.samples import picture
from care_core.datasets.images.picture import Picture
from care_core.datasets.images.pixel_statistics import measure
from care_core.encoders.resizing import Resizing
from care_core.errors import CareError, UnreadableImageError
from worker import decoders

STEPS = [measure, Resizing(48, "bicubic", True, 1).canvas]
ITEMS = [(Picture(picture(seed=seed, side=20 + 5 * seed)), [seed % 2 == 0, True]) for seed in range(10)]


def test_a_process_gives_what_a_thread_does_and_tells_of_its_failures():
    others = set(multiprocessing.active_children())
    with closing(decoders.Decoders(STEPS, len(ITEMS))) as processes:
        assert all(map(np.array_equal, processes.prepare(ITEMS), decoders.prepare(STEPS, ITEMS), strict=True))
        with pytest.raises(UnreadableImageError):
            processes.prepare([(Picture(picture()[:200]), [True, True]), *ITEMS[:6]])
        assert [len(rows) for rows in processes.prepare(ITEMS[1:2])] == [0, 1]
        (child,) = set(multiprocessing.active_children()) - others
        child.kill()
        with pytest.raises(CareError, match="was killed"):
            processes.prepare(ITEMS)


def test_a_process_ends_when_its_parent_is_gone():
    decoder = decoders._Decoder(STEPS[:1], [measure(ITEMS[0][0])], 1)
    decoder._pipe.close()  # As a kill does.
    decoder.process.join(30)
    assert decoder.process.exitcode == 0
