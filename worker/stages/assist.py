"""Embeds shards of another worker's job."""

from care_core.encoders.devices import choose
from care_core.schemas.config import JobConfig
from care_core.service.datasets import contents
from care_core.service.datasets.images import ImageReader
from care_core.service.db.tables import Assist, Dataset, Job
from care_core.service.queue import work
from care_core.service.storage.store import find
from worker.embedding import load_for_embedding
from worker.runtime.progress import Reporter
from worker.sharing import embed_shards


def run(lease: work.Lease[Assist], reporter: Reporter) -> None:
    store = lease.store
    with store.db.read() as session:
        assist = find(session, Assist, lease.id)
        job = find(session, Job, assist.job_id)
        config, dataset = JobConfig.checked(**job.config), find(session, Dataset, job.dataset_id)
        images = contents.entries(session, dataset.id)
    compute = choose(store.settings.device, store.settings.precision)
    if str(compute) == assist.compute and (job.status, job.token) == ("running", assist.job_token):
        reader = ImageReader(store, dataset)
        _, makers = load_for_embedding(config.encoder_names, compute, reader.bands)
        for position in embed_shards(store, job.id, assist.job_token, makers, images, reader):
            reporter(position / len(images))
    with lease.write() as (_, assist):
        work.finish(assist, "succeeded")
