"""The listening socket and the settings of uvicorn."""

from __future__ import annotations

import errno
import socket

import uvicorn
from starlette.types import ASGIApp

from arcspan.document import ArcspanError
from arcspan.server.protocol import Protocol

GRACE_SECONDS = 10  # for open requests to finish, when the server is told to stop


def listen(host: str, port: int) -> socket.socket:
    try:
        family, kind, protocol, _, address = socket.getaddrinfo(
            host, port, type=socket.SOCK_STREAM
        )[0]
        plain = socket.create_server(address, family=family, backlog=2048)
    except UnicodeError as error:
        cause = str(error)
    except OSError as error:
        in_use = error.errno == errno.EADDRINUSE
        cause = "the address is already in use" if in_use else str(error.strerror)
    else:
        # asyncio sets TCP_NODELAY only on a socket that names its protocol.
        return socket.socket(family, kind, protocol, plain.detach())
    raise ArcspanError(
        f"cannot listen on {host}, port {port}: {cause}; try another --port or --host"
    )


def address(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://{f'[{host}]' if ':' in host else host}:{port}"


def make_server(app: ASGIApp) -> uvicorn.Server:
    return uvicorn.Server(
        uvicorn.Config(
            app,
            http=Protocol,
            ws="none",
            log_config=None,
            log_level="error",
            access_log=False,
            timeout_keep_alive=75,
            timeout_graceful_shutdown=GRACE_SECONDS,
        )
    )
