"""Limits on a request's size and time before it reaches the app. uvicorn sets none."""

import asyncio
from http import HTTPStatus
from typing import Any

from httptools import HttpParserUpgrade, HttpRequestParser
from pydantic_core import to_json
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from lreap.limits import MAX_HEADER_BYTES, MAX_REQUEST_SECONDS, MAX_URL_BYTES

_LONG_URL = f"The URL is over {MAX_URL_BYTES:,} bytes. Use POST, with the fields in a JSON body."
_LONG_HEADERS = f"The headers are over {MAX_HEADER_BYTES:,} bytes. Send less."


class _Parser(HttpRequestParser):
    """httptools skips the body of a request to upgrade, so this parses it again as a plain one."""

    def __init__(self, protocol: "LimitedProtocol") -> None:
        super().__init__(protocol)
        self._protocol = protocol
        self.set_dangerous_leniencies(lenient_data_after_close=True)  # as uvicorn does

    def feed_data(self, data: Any) -> None:
        protocol = self._protocol
        while True:
            try:
                return HttpRequestParser.feed_data(protocol.parser, data)
            except HttpParserUpgrade as upgrade:
                if not protocol.plain_head:
                    raise
                data = protocol.plain_head + data[upgrade.args[0] :]
                protocol.plain_head = b""
                protocol.parser = _Parser(protocol)


class LimitedProtocol(HttpToolsProtocol):
    """The `on_` methods are httptools' callbacks, but for `on_response_complete`."""

    _deadline: asyncio.TimerHandle | None = None
    _refused = _in_request = False
    # Bytes since the last of a URL or a body. A header is reported only when it ends.
    _unreported = 0
    _unanswered = 0
    # The head of a request to upgrade, without that wish, until it is parsed again.
    plain_head = b""

    def connection_made(self, transport: Any) -> None:
        super().connection_made(transport)
        self.parser = _Parser(self)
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
        if self._refused:
            return
        if self.parser.should_upgrade() and self.parser.get_method() != b"CONNECT":
            self.plain_head = self._head_without_upgrade()
        else:
            self._unanswered, self._unreported = self._unanswered + 1, 0
            super().on_url(path)
            super().on_headers_complete()
            self.scope["query_string"] = query.partition(b"#")[0]

    def on_body(self, body: bytes) -> None:
        self._unreported = 0
        if not self._refused:
            super().on_body(body)

    def on_message_complete(self) -> None:
        if not (self._refused or self.plain_head):
            self._in_request = False
            self._stop_clock()
            super().on_message_complete()

    def on_response_complete(self) -> None:
        self._unanswered -= 1
        super().on_response_complete()

    def _head_without_upgrade(self) -> bytes:
        version = self.parser.get_http_version().encode()
        first = b"%s %s HTTP/%s" % (self.parser.get_method(), self._target, version)
        headers = [b"%s: %s" % header for header in self.headers if header[0] != b"upgrade"]
        return b"\r\n".join([first, *headers, b"", b""])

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
