import random

from hypothesis import given
from hypothesis import strategies as st

from care_core.parallel import ordered_map
from care_core.service.storage.read_ahead import BLOCK, ReadAhead

BLOBS = {key: random.Random(key).randbytes(2 * BLOCK + 5000) for key in "ab"}


def counting():
    def fetch(key, start, size):
        sizes.append(size)
        return BLOBS[key][start : start + size]

    sizes = []
    return ReadAhead(fetch), sizes


NEAR_AN_EDGE = st.builds(lambda block, step: max(0, block * BLOCK + step), st.integers(0, 2), st.integers(-6000, 6000))


@given(st.lists(st.tuples(st.sampled_from("ab"), NEAR_AN_EDGE, st.integers(1, 6000)), min_size=10))
def test_any_reads_get_their_bytes(reads):
    ahead, _ = counting()
    assert all(ahead.read(key, start, size) == BLOBS[key][start : start + size] for key, start, size in reads)


def test_threads_that_read_a_blob_through_share_a_few_requests():
    ahead, sizes = counting()
    starts = range(0, len(BLOBS["a"]), 1000)
    assert b"".join(ordered_map(lambda start: ahead.read("a", start, 1000), starts)) == BLOBS["a"]
    assert sizes.count(BLOCK) == 3
    assert len(sizes) < len(starts) / 300


def test_stray_reads_fetch_no_more_than_they_need():
    ahead, sizes = counting()
    for block in range(200):
        ahead.read("a", block % 100 * BLOCK, 1000)
    assert set(sizes) == {1000}
