"""Limits on the size of a request and on the number of open requests, checked before parsing."""

from __future__ import annotations

import asyncio
from contextlib import suppress
from dataclasses import dataclass

from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

LIMITED_PATHS = ("/parse", "/process", "/draw")
BUFFERED_BODIES = 16  # the bodies of all open requests may total this many times the size limit
IDLE_SECONDS = 30  # the longest wait between two chunks of a body
DRAIN_SECONDS = 10  # how long the rest of a refused body is read and discarded
ANY_ORIGIN = {"Access-Control-Allow-Origin": "*"}  # as UDPipe's server sends


@dataclass
class Capacity:
    """The limits, and the requests and bytes now in use. Only the event loop changes it."""

    most_bytes: int
    most_requests: int
    requests: int = 0
    bytes: int = 0


class Refusal(Exception):
    def __init__(self, status: int, message: str) -> None:
        self.status, self.message = status, message


def error_response(path: str, status: int, message: str) -> Response:
    """UDPipe's clients expect plain text, and all others JSON."""
    headers = {"Retry-After": "1"} if status == 503 else {}
    message = message.encode(errors="replace").decode()
    if path == "/process":
        headers |= ANY_ORIGIN | {"X-Content-Type-Options": "nosniff"}
        return PlainTextResponse(message + "\n", status, headers)
    return JSONResponse({"detail": message}, status, headers)


class Admission:
    """Middleware that reads a body into `scope["body"]`, or refuses a request past a limit."""

    def __init__(self, app: ASGIApp, capacity: Capacity) -> None:
        self._app = app
        self._capacity = capacity

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["path"] not in LIMITED_PATHS:
            await self._app(scope, receive, send)
            return
        capacity, body, more = self._capacity, bytearray(), True
        capacity.requests += 1
        try:
            stated = int(dict(scope["headers"]).get(b"content-length", b"").lstrip(b"0") or 0)
            self._check(max(stated, len(scope["query_string"])))
            if capacity.requests > capacity.most_requests:
                raise Refusal(503, "the server's queue is full; try again shortly")
            while more:
                try:
                    async with asyncio.timeout(IDLE_SECONDS):
                        message = await receive()
                except TimeoutError:
                    raise Refusal(408, "the request's body stopped coming") from None
                if message["type"] == "http.disconnect":
                    return
                chunk, more = message.get("body", b""), message.get("more_body", False)
                body += chunk
                capacity.bytes += len(chunk)
                self._check(len(body))
            await self._app({**scope, "body": body}, receive, send)
            return
        except Refusal as refusal:
            response = error_response(scope["path"], refusal.status, refusal.message)
        finally:
            capacity.requests -= 1
            capacity.bytes -= len(body)
        del body
        await _refuse(response, receive, send, drain=more)

    def _check(self, size: int) -> None:
        limit = self._capacity.most_bytes
        if size > limit:
            raise Refusal(
                413, f"the request is over the limit of {limit:,} bytes; send it in parts"
            )
        if self._capacity.bytes > BUFFERED_BODIES * limit:
            raise Refusal(503, "the server holds too much text already; try again shortly")


class RefuseOnShutdown:
    """Middleware that answers 503 to a request that is cancelled because the server stops."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started = False

        async def watched(message: Message) -> None:
            nonlocal started
            started = True
            await send(message)

        try:
            await self._app(scope, receive, watched)
        except asyncio.CancelledError:
            if scope["type"] == "http" and not started:
                response = error_response(scope["path"], 503, "the server is stopping")
                await response(scope, receive, send)


async def _refuse(response: Response, receive: Receive, send: Send, *, drain: bool) -> None:
    """Send the response, then read and discard the rest of the body for a while.

    If the connection closed at once, a client that is still sending would get a broken pipe
    instead of the response.
    """
    status, headers = response.status_code, response.raw_headers
    await send({"type": "http.response.start", "status": status, "headers": headers})
    await send({"type": "http.response.body", "body": response.body, "more_body": True})
    with suppress(TimeoutError):
        async with asyncio.timeout(DRAIN_SECONDS):
            while drain:
                drain = (await receive()).get("more_body", False)
    await send({"type": "http.response.body"})
