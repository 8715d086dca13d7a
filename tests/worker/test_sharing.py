import io

from sqlalchemy import select

from benchmarks.harness.samples import colour_files, zipped
from care_core import parallel
from care_core.schemas.config import JobOptions
from care_core.service import results
from care_core.service.datasets import datasets, uploads
from care_core.service.db.tables import Assist, Dataset
from care_core.service.jobs import jobs
from care_core.service.queue import work, workers
from tests.support import drain
from worker import embedding, pipeline, sharing
from worker.stages import embed


def test_an_assistant_takes_shards_and_changes_no_result(store, tiny_clip, monkeypatch):
    store.settings.device = "cpu"

    def clean(store):
        upload = uploads.put(store, "a.zip", io.BytesIO(zipped(colour_files(100))))
        job = jobs.create(store, datasets.create(store, Dataset(name="a"), upload).id, JobOptions(encoders=[tiny_clip]))
        drain(store)
        return b"".join(results.labels(store, job.id).chunks())

    alone, own_shards = clean(store.owned_by("one")), []

    def assisted_after_one_shard(*arguments):
        for position in sharing.embed_shards(*arguments):
            own_shards.append(position)
            if len(own_shards) == 1:
                with store.db.read() as session:
                    assist = session.scalars(select(Assist)).one()
                pipeline.run(work.claim(store.owned_by(assist.owner), Assist, assist.id))
            yield position

    def nothing_is_left(cache, makers, digests, _):
        assert not any(maker.missing(cache, digests) for maker in makers)

    store.settings.small_job_images = 100
    for name in ("own", "other"):
        workers.announce(store, name, gpu=False)
    for module in (sharing, parallel):
        monkeypatch.setattr(module, "cores", lambda: 1)
    monkeypatch.setattr(embedding, "SAVE_SECONDS", 0)
    monkeypatch.setattr(embed, "embed_shards", assisted_after_one_shard)
    monkeypatch.setattr(embed, "fill", nothing_is_left)
    assert clean(store.owned_by("other")) == alone
    assert own_shards == [16, 32, 48, 64]  # It had read ahead into its first shard, and the assistant took the rest.
