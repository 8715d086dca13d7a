"""`care serve`."""

import argparse
import gc
import ipaddress
import logging
import os
import socket
from contextlib import nullcontext, suppress

import uvicorn

from care_core.cli.service.worker import prepare, supervised_worker
from care_core.errors import CareError
from care_core.service import health
from care_core.service.settings import Settings
from care_core.service.storage.store import Store

log = logging.getLogger(__name__)


def run(args: argparse.Namespace) -> None:
    settings = Settings.load()
    listener = _listen(args.host, args.port)
    address, port = listener.getsockname()[:2]
    if not ipaddress.ip_address(address).is_loopback:
        settings.require_keys = True
    if not ipaddress.ip_address(address).is_unspecified and (settings.allowed_hosts or not settings.require_keys):
        settings.allowed_hosts.append(args.host)
    prepare(settings)
    try:
        health.keys(Store(settings))
    except CareError as error:
        log.warning("%s", error)
    os.environ.update(settings.environment())
    config = uvicorn.Config(
        "app.main:create_app", factory=True, log_config=None, access_log=False, timeout_graceful_shutdown=3
    )
    config.load()
    gc.freeze()  # Otherwise each full collection stops every request while it walks what the imports made.
    with suppress(KeyboardInterrupt), nullcontext() if args.no_worker else supervised_worker(settings):
        host = f"[{address}]" if listener.family == socket.AF_INET6 else address
        print(f"CARE is at http://{host}:{port}, with its data in {settings.data_dir}. Ctrl-C stops it.", flush=True)
        uvicorn.Server(config).run([listener])


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError) as error:
        raise CareError(f"Cannot listen on {host}:{port} ({error}). Choose another with --host or --port.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # Else each answer on a kept connection waits 40 ms.
    return listener
