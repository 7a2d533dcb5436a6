"""An HTTP server to put behind the proxy."""

import socket
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler

from tests.lab import network, pki, serving

PROXY_V2_SIGNATURE = b"\r\n\r\n\x00\r\nQUIT\n"


@dataclass(frozen=True)
class Request:
    method: str
    path: str
    host: str | None
    headers: Message
    client: str  # With the PROXY protocol, the address that the proxy reported.


def _receive(connection, size):
    data = connection.recv(size, socket.MSG_WAITALL)
    if len(data) < size:
        raise ConnectionError("the PROXY header is cut short")
    return data


def _proxied_client(connection):
    """Reads a PROXY header of either version. Returns None for one without an address, as health checks send."""
    start = _receive(connection, len(PROXY_V2_SIGNATURE))
    if start == PROXY_V2_SIGNATURE:
        _, protocol, *length = _receive(connection, 4)
        addresses = _receive(connection, int.from_bytes(length, "big")) if any(length) else b""
        family, size = {1: (socket.AF_INET, 4), 2: (socket.AF_INET6, 16)}.get(protocol >> 4, (None, 0))
        return socket.inet_ntop(family, addresses[:size]) if family else None
    if not start.startswith(b"PROXY "):
        raise ConnectionError("no PROXY header")
    while not start.endswith(b"\r\n"):
        start += _receive(connection, 1)
    words = start.decode().split()
    return words[2] if len(words) > 2 else None


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def answer(self):
        backend = self.server
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        backend.requests.append(
            Request(self.command, self.path, self.headers["Host"], self.headers, self.client_address)
        )
        body = backend.name.encode()
        self.send_response(backend.status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    do_GET = do_HEAD = do_OPTIONS = do_POST = do_PUT = do_DELETE = answer

    def log_message(self, *arguments):
        pass


class HttpBackend:
    """Answers every request with its name and `status`, and records it in `requests`."""

    def __init__(self, name, address, port, tls=False, proxy_protocol=False):
        network.enter()
        self.name, self.address, self.port = name, address, port
        self.status = 200
        self.requests = []
        self._tls = pki.authority().issue(address).server_context() if tls else None
        self._proxy_protocol = proxy_protocol
        self._server = serving.Server(serving.listen(address, port), self._serve)

    def _serve(self, connection, client):
        if self._proxy_protocol:
            client = _proxied_client(connection) or client
        with self._tls.wrap_socket(connection, server_side=True) if self._tls else connection as stream:
            _Handler(stream, client, self)

    def stop(self):
        self._server.stop()
