"""`care serve`."""

import argparse
import ipaddress
import os
import socket
import sys
from contextlib import nullcontext, suppress

import uvicorn

from care_core.cli.worker import prepare, supervised_worker
from care_core.errors import CareError
from care_core.service.settings import Settings


def run(args: argparse.Namespace) -> None:
    settings = Settings.load()
    listener = _listen(args.host, args.port)
    address, port = listener.getsockname()[:2]
    if not ipaddress.ip_address(address).is_unspecified:
        settings.allowed_hosts.append(args.host)
    if not ipaddress.ip_address(address).is_loopback:
        print(
            "care: there is no sign-in, so whoever reaches this address can read and delete all data", file=sys.stderr
        )
    prepare(settings)
    os.environ.update(settings.environment())
    config = uvicorn.Config("app.main:create_app", factory=True, log_level="warning", timeout_graceful_shutdown=3)
    with suppress(KeyboardInterrupt), nullcontext() if args.no_worker else supervised_worker(settings):
        host = f"[{address}]" if listener.family == socket.AF_INET6 else address
        print(
            f"CARE is at http://{host}:{port}/docs, with its data in {settings.data_dir}. Ctrl-C stops it.", flush=True
        )
        uvicorn.Server(config).run([listener])


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError) as error:
        raise CareError(f"Cannot listen on {host}:{port} ({error}). Choose another with --host or --port.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # Else each answer on a kept connection waits 40 ms.
    return listener
