"""Listening, with uvicorn."""

from __future__ import annotations

import socket

import uvicorn
from fastapi import FastAPI

from arcspan.document import ArcspanError

MOST_HEADER_BYTES = 4 << 20  # a GET request carries its text here
GRACE_SECONDS = 10  # for the requests in hand, when the server is told to stop


def listen(host: str, port: int) -> socket.socket:
    try:
        family, kind, protocol, _, address = socket.getaddrinfo(
            host, port, type=socket.SOCK_STREAM
        )[0]
        plain = socket.create_server(address, family=family, backlog=2048)
    except (OSError, UnicodeError) as error:
        cause = str(getattr(error, "strerror", None) or error).partition(" (while")[0]
        raise ArcspanError(
            f"cannot listen on {host}, port {port}: {cause}; try another --port or --host"
        ) from None
    # asyncio turns off the delay of small packets only if the socket names its protocol.
    return socket.socket(family, kind, protocol, plain.detach())


def address(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://{f'[{host}]' if ':' in host else host}:{port}"


def make_server(app: FastAPI) -> uvicorn.Server:
    return uvicorn.Server(
        uvicorn.Config(
            app,
            http="h11",
            ws="none",
            h11_max_incomplete_event_size=MOST_HEADER_BYTES,
            log_config=None,
            log_level="error",
            access_log=False,
            timeout_keep_alive=75,
            timeout_graceful_shutdown=GRACE_SECONDS,
        )
    )
