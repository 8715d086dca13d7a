"""Labels a batch of images with a job's model. Their features go through the cache, as a job's do."""

from collections.abc import Iterator

from care_core.datasets.tables import labels_csv
from care_core.encoders.devices import choose
from care_core.errors import InputError
from care_core.models.adapter import Adapter
from care_core.reports.predictions import prediction_rows
from care_core.service.datasets import contents
from care_core.service.datasets.images import ImageReader
from care_core.service.db.tables import Dataset, Prediction
from care_core.service.models import predictions
from care_core.service.queue import work
from care_core.service.storage.store import find
from worker.embedding import fill, image_maker, vectors
from worker.pictures import pictures
from worker.runtime.progress import Reporter
from worker.stored_model import stored_weights

ROWS_AT_ONCE = 1024


def run(lease: work.Lease[Prediction], reporter: Reporter) -> None:
    store = lease.store
    with lease.write() as (_, prediction):
        job_id, dataset_id = prediction.job_id, prediction.dataset_id
    with store.db.read() as session:
        dataset, images = find(session, Dataset, dataset_id), contents.entries(session, dataset_id)
    if dataset.error:
        raise InputError(dataset.error)
    adapter = Adapter(stored_weights(store, job_id), choose(store.settings.device, store.settings.precision))
    batch, reader = prediction_rows(adapter.description), ImageReader(store, dataset)
    images = batch.take(images, str(dataset.layout), dataset.task)
    reader.bands = reader.bands or adapter.description.bands
    makers = [image_maker(encoder, reader.bands) for encoder in adapter.encoders]
    digests = [image.digest for image in images]
    fill(store.feature_db, makers, digests, pictures(reader, images), lambda made, total: reporter(made / total))

    def page(start: int) -> Iterator[tuple[object, ...]]:
        part, own = images[start : start + ROWS_AT_ONCE], digests[start : start + ROWS_AT_ONCE]
        features = [vectors(store.feature_db, maker, own, pictures(reader, part)) for maker in makers]
        return batch.rows(part, adapter.classify(features))

    with store.blobs.create(Prediction.blob_key(lease.id, lease.token, predictions.FILE)) as stream:
        for chunk in labels_csv.write(map(page, range(0, len(images), ROWS_AT_ONCE)), batch.columns):
            stream.write(chunk)
    with lease.write() as (_, prediction):
        prediction.summary = batch.counts().model_dump()
        work.finish(prediction, "succeeded")
