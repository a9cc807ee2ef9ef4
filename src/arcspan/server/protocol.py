"""uvicorn's protocol on httptools, with what only its much slower one on h11 has.

This relies on private names of uvicorn, whose version `pyproject.toml` bounds.
"""

from __future__ import annotations

import asyncio
from typing import Any, cast

import httptools
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

MOST_HEAD_BYTES = 4 << 20  # a GET request carries its text here


class _JoiningTransport:
    """A transport that sends a response's head together with the start of its body.

    uvicorn writes them apart, and each write is a system call and a packet that wakes the client.
    """

    def __init__(self, transport: asyncio.Transport) -> None:
        self._transport = transport
        self._held = b""
        self.is_closing = transport.is_closing

    def write(self, data: bytes) -> None:
        if not self._held and data.startswith(b"HTTP/1.1 200 "):
            self._held = data
            asyncio.get_running_loop().call_soon(self._flush)
        else:
            data, self._held = self._held + data, b""
            self._transport.write(data)

    def _flush(self) -> None:
        if self._held:
            self.write(b"")

    def close(self) -> None:
        self._flush()
        self._transport.close()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._transport, name)


class Protocol(HttpToolsProtocol):
    """Limits a request's head, takes a long query, and ignores an offer to upgrade."""

    _head_bytes = 0  # received since a head was last complete or a body last grew

    def connection_made(self, transport: Any) -> None:
        super().connection_made(cast("asyncio.Transport", _JoiningTransport(transport)))

    def data_received(self, data: bytes) -> None:
        self._unset_keepalive_if_required()
        self._head_bytes += len(data)
        try:
            while data:
                data = self._feed(data)
        except httptools.HttpParserError:
            self.send_400_response("Invalid HTTP request received.")
        else:
            if self._head_bytes > MOST_HEAD_BYTES:
                self.send_400_response(f"The request's head is over {MOST_HEAD_BYTES:,} bytes.")

    def _feed(self, data: bytes) -> bytes:
        """Parse the bytes, and return those that must be parsed again.

        Java's client and `curl --http2` offer to upgrade, and httptools then skips the body. So
        such a request starts again without the offer.
        """
        try:
            self.parser.feed_data(data)
        except httptools.HttpParserUpgrade as upgrade:
            method, version = self.parser.get_method(), self.parser.get_http_version().encode()
            if method == b"CONNECT":
                raise httptools.HttpParserError from None
            lines = [b"%s: %s\r\n" % header for header in self.headers if header[0] != b"upgrade"]
            self.parser = httptools.HttpRequestParser(self)
            self.parser.set_dangerous_leniencies(lenient_data_after_close=True)  # as uvicorn does
            head = b"%s %s HTTP/%s\r\n%s\r\n" % (method, self.url, version, b"".join(lines))
            return head + data[upgrade.args[0] :]
        return b""

    def on_headers_complete(self) -> None:
        self._head_bytes = 0
        if not self.parser.should_upgrade():
            self.url, _, query = self.url.partition(b"?")  # httptools takes a URL of 64 kB at most
            super().on_headers_complete()
            self.scope["query_string"] = query

    def on_body(self, body: bytes) -> None:
        self._head_bytes = 0
        super().on_body(body)

    def on_message_complete(self) -> None:
        if not self.parser.should_upgrade():
            super().on_message_complete()
