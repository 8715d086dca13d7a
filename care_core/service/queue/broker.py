"""The Celery queue. Messages carry ids only, and there is no result backend."""

import logging
from collections.abc import Collection
from contextlib import nullcontext
from datetime import datetime

from celery import Celery
from kombu.exceptions import OperationalError
from sqlalchemy.exc import DBAPIError

from care_core.errors import CareError
from care_core.service import logs
from care_core.service.queue import routing, work
from care_core.service.storage.store import Store

TASK = "care.run"

log = logging.getLogger(__name__)


class Queue:
    def __init__(self, store: Store) -> None:
        self._store, self._in_sql = store, store.settings.broker_url.startswith("sqla")
        self.celery = Celery("care", broker=store.settings.broker_url, set_as_current=False)
        self.celery.conf.update(
            task_default_queue=routing.LARGE,
            task_acks_late=True,  # Otherwise a busy worker takes the next message, which an idle one could have had.
            task_ignore_result=True,
            task_publish_retry=False,
            worker_prefetch_multiplier=1,
            worker_enable_remote_control=False,
            broker_connection_max_retries=None,
            broker_connection_retry_on_startup=True,
            worker_cancel_long_running_tasks_on_connection_loss=False,
        )
        if store.settings.broker_url.startswith("redis"):  # Otherwise a server that vanishes is waited for without end.
            self.celery.conf.broker_transport_options = {"socket_timeout": 10, "socket_connect_timeout": 5}

    def prepare(self) -> None:
        """Checks the broker. One in SQL gets its tables here, from one process at a time."""
        try:
            with (
                self._store.starting() if self._in_sql else nullcontext(),
                self.celery.connection_for_write() as connection,
            ):
                connection.ensure_connection(max_retries=0)
                for queue in routing.QUEUES:
                    self.celery.amqp.queues[queue](connection.default_channel).declare()
        except (OperationalError, DBAPIError) as error:
            raise CareError(
                f"The queue cannot be reached: {str(error).rstrip('.')}. Start its server, or mend CARE_BROKER_URL."
            ) from None

    def drop_consumed(self) -> None:
        """A broker in SQL only hides a message that it has delivered."""
        if self._in_sql:
            with self.celery.connection_for_write() as connection, connection.default_channel.session as session:
                session.query(connection.default_channel.message_cls).filter_by(visible=False).delete()
                session.commit()

    def dispatch(self, resend: Collection[str] = (), older_than: datetime | None = None) -> None:
        """Sends a message for all work that is ready. A message that is lost is sent again by an idle worker."""
        with logs.survived(log, "No message could be sent. The work stays queued"):
            try:
                for queue, *message in work.take_unsent(self._store, resend, older_than):
                    self.celery.send_task(TASK, message, queue=queue)
            except OperationalError as error:
                log.warning("The queue cannot be reached (%s). The work stays queued", error)
