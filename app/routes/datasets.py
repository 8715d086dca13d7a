from fastapi import APIRouter, BackgroundTasks, Request, Response
from fastapi.concurrency import run_in_threadpool

from app.dependencies import PagingDep, QueueDep, StoreDep
from app.uploads import receive_file
from care_core.schemas.resources import DatasetInfo, DatasetSummary, Page
from care_core.service import datasets
from care_core.service.models import Dataset, new_id

router = APIRouter(prefix="/v1/datasets", tags=["datasets"])

FILE = {"type": "string", "format": "binary", "description": "A zip or tar of class folders."}
FORM = {"multipart/form-data": {"schema": {"type": "object", "required": ["file"], "properties": {"file": FILE}}}}


@router.post("", status_code=201, openapi_extra={"requestBody": {"required": True, "content": FORM}})
async def upload_dataset(
    request: Request, response: Response, store: StoreDep, queue: QueueDep, afterwards: BackgroundTasks
) -> DatasetInfo:
    """Stores the archive, which a worker then reads. A job may be posted for it at once."""
    dataset = Dataset(id=new_id())
    try:
        with await run_in_threadpool(store.blobs.create, dataset.upload_key) as target:
            dataset.name = await receive_file(request, target)
        info = await run_in_threadpool(datasets.create, store, dataset)
    except BaseException:
        store.blobs.remove(Dataset.blob_key(dataset.id))
        raise
    afterwards.add_task(queue.dispatch)
    response.headers["Location"] = f"{router.prefix}/{info.id}"
    return info


@router.get("")
def list_datasets(paging: PagingDep) -> Page[DatasetSummary]:
    """Newest first."""
    return paging.newest_first(Dataset, DatasetSummary)


@router.get("/{id}")
def get_dataset(id: str, store: StoreDep) -> DatasetInfo:
    """The status, the classes with their counts, and every skipped file with its reason."""
    return datasets.describe(store, id)


@router.delete("/{id}", status_code=204)
def delete_dataset(id: str, store: StoreDep) -> None:
    """Removes the dataset with its images, cached features, jobs and results."""
    datasets.remove(store, id)
