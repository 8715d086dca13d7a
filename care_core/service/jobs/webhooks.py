"""Calls a job's webhook once it has ended, signed as the Standard Webhooks specification has it."""

import base64
import hmac
import json
import logging
from datetime import timedelta
from typing import Any

import httpx2 as httpx
from sqlalchemy import select, update

from care_core.errors import InputError
from care_core.schemas.resources import ACTIVE, JobInfo
from care_core.service.db.tables import Job, now
from care_core.service.settings import Settings
from care_core.service.storage.store import Store

RETRY_SECONDS = (5, 60, 300, 1800, 7200, 36000)
TIMEOUT_SECONDS = 10
FIGURES = ("estimated_noise_rate", "estimated_noise_range", "estimated_remaining_noise_rate", "comparison")

log = logging.getLogger(__name__)


def secret_of(settings: Settings, owner: str) -> str | None:
    """Each owner has their own, so that none can forge a call to another's receiver."""
    if not (settings.webhook_hosts and settings.webhook_secret):
        return None
    return "whsec_" + base64.b64encode(hmac.digest(settings.webhook_secret.encode(), owner.encode(), "sha256")).decode()


def check(settings: Settings, webhook: str | None) -> None:
    if webhook is None:
        return
    if not secret_of(settings, ""):
        raise InputError(
            "webhook: this service calls none. Its operator can set CARE_WEBHOOK_HOSTS and CARE_WEBHOOK_SECRET."
        )
    try:
        url = httpx.URL(webhook)
    except httpx.InvalidURL as error:
        raise InputError(f"webhook: {error}") from None
    allowed = {host.strip().lower().encode() for host in settings.webhook_hosts}
    if url.scheme not in ("http", "https") or url.netloc not in allowed:
        raise InputError(
            "webhook: it must be an http or https URL whose host, with any port, is in CARE_WEBHOOK_HOSTS."
        )


def call_due(store: Store) -> None:
    """A call is booked before it is made, so that a crash costs a delay, and two workers never make one together."""
    due = select(Job).where(Job.webhook_due <= now(), Job.status.not_in(ACTIVE)).order_by(Job.webhook_due).limit(1)
    with store.db.read() as session:
        if not session.scalar(due):
            return
    while True:
        with store.db.write() as session:
            if not (job := session.scalar(due.with_for_update(skip_locked=True))):
                return
            waits = RETRY_SECONDS[job.webhook_calls :]
            job.webhook_due = now() + timedelta(seconds=waits[0] + TIMEOUT_SECONDS) if waits else None
            job.webhook_calls += 1
            url, event = job.config["webhook"], _event(job)
        if _call(store.settings, job, url, json.dumps(event).encode()):
            with store.db.write() as session:
                session.execute(update(Job).where(Job.id == job.id).values(webhook_due=None))


def _event(job: Job) -> dict[str, Any]:
    info = JobInfo.model_validate(job).model_dump(mode="json")
    figures = {name: (job.report or {}).get(name) for name in FIGURES}
    return {"type": f"job.{job.status}", "timestamp": info["finished_at"], "data": info | figures}


def _call(settings: Settings, job: Job, url: str, body: bytes) -> bool:
    stamp = str(int(now().timestamp()))
    try:
        check(settings, url)  # The operator may have taken the host off the list since.
        key = base64.b64decode(str(secret_of(settings, job.owner)).removeprefix("whsec_"))
        signature = base64.b64encode(hmac.digest(key, f"{job.id}.{stamp}.".encode() + body, "sha256")).decode()
        headers = {"webhook-id": job.id, "webhook-timestamp": stamp, "webhook-signature": f"v1,{signature}"}
        headers["content-type"] = "application/json"
        # No redirect is followed, since it could lead to any host, and the answer's body is never read.
        with httpx.stream("POST", url, content=body, headers=headers, timeout=TIMEOUT_SECONDS) as answer:
            cause = None if answer.is_success else f"status {answer.status_code}"
    except (InputError, httpx.HTTPError) as error:
        cause = type(error).__name__  # Its text can hold the URL, and that a token.
    if cause:
        log.warning("Call %d of the job's webhook failed: %s", job.webhook_calls, cause, extra={"job_id": job.id})
    return not cause
