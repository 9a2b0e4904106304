"""Limits on a request's size and time before it reaches the app. uvicorn sets none."""

import asyncio
from http import HTTPStatus
from typing import Any

from pydantic_core import to_json
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from lreap.limits import MAX_HEADER_BYTES, MAX_REQUEST_SECONDS, MAX_URL_BYTES

_LONG_URL = f"The URL is over {MAX_URL_BYTES:,} bytes. Use POST, with the fields in a JSON body."
_LONG_HEADERS = f"The headers are over {MAX_HEADER_BYTES:,} bytes. Send less."


class LimitedProtocol(HttpToolsProtocol):
    """The `on_` methods are httptools' callbacks, but for `on_response_complete`."""

    _deadline: asyncio.TimerHandle | None = None
    _refused = _in_request = False
    # Bytes since the last of a URL or a body. A header is reported only when it ends.
    _unreported = 0
    _unanswered = 0

    def connection_made(self, transport: Any) -> None:
        super().connection_made(transport)
        self._start_clock()

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_clock()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        if self._refused:
            return
        self._unreported += len(data)
        super().data_received(data)
        if self._unreported > MAX_HEADER_BYTES:
            self._refuse(431, _LONG_HEADERS)
        if self._in_request or self._unanswered <= 0:
            self._start_clock()

    def on_message_begin(self) -> None:
        super().on_message_begin()
        self._in_request, self._target, self._header_bytes = True, b"", 0

    def on_url(self, url: bytes) -> None:
        self._target += url
        self._unreported = 0
        if len(self._target) > MAX_URL_BYTES:
            self._refuse(414, _LONG_URL)

    def on_header(self, name: bytes, value: bytes) -> None:
        self._header_bytes += len(name) + len(value) + len(b": \r\n")
        if self._header_bytes > MAX_HEADER_BYTES:
            self._refuse(431, _LONG_HEADERS)
        else:
            super().on_header(name, value)

    def on_headers_complete(self) -> None:
        # httptools takes apart no URL over 65,535 bytes, so the query goes round it.
        path, _, query = self._target.partition(b"?")
        if not self._refused:
            self._unanswered, self._unreported = self._unanswered + 1, 0
            super().on_url(path)
            super().on_headers_complete()
            self.scope["query_string"] = query.partition(b"#")[0]

    def on_body(self, body: bytes) -> None:
        self._unreported = 0
        if not self._refused:
            super().on_body(body)

    def on_message_complete(self) -> None:
        if not self._refused:
            self._in_request = False
            self._stop_clock()
            super().on_message_complete()

    def on_response_complete(self) -> None:
        self._unanswered -= 1
        super().on_response_complete()

    def _start_clock(self) -> None:
        if not (self._deadline or self.transport.is_closing()):
            self._deadline = self.loop.call_later(MAX_REQUEST_SECONDS, self.transport.abort)

    def _stop_clock(self) -> None:
        if self._deadline:
            self._deadline.cancel()
            self._deadline = None

    def _refuse(self, status: int, detail: str) -> None:
        """The connection stays until its deadline: to close it now could lose the answer."""
        if self._refused or self.transport.is_closing():
            return
        self._refused = True
        if self._unanswered > 0:
            self.transport.abort()
            return
        body = to_json({"detail": detail})
        head = (
            f"HTTP/1.1 {status} {HTTPStatus(status).phrase}\r\nconnection: close\r\n"
            f"content-type: application/json\r\ncontent-length: {len(body)}\r\n\r\n"
        )
        self.transport.write(head.encode() + body)
        self.transport.write_eof()
