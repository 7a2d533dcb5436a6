# SPDX-License-Identifier: GPL-3.0-or-later
"""Serves /metrics, /healthz and /readyz."""

from __future__ import annotations

import socket
import threading
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer

from ...module_utils._schema.errors import EdgeError
from .._feedback.metrics import Metrics, prometheus


def serve_probes(listen: str, metrics: Metrics, is_ready: Callable[[], bool]) -> None:
    """Until the process ends. /healthz always answers, since a restart would try a refused login again."""
    client = prometheus()
    registry = client.CollectorRegistry()
    registry.register(metrics)
    client.ProcessCollector(registry=registry)
    address, _colon, port = listen.rpartition(":")
    if not address and socket.has_dualstack_ipv6():
        address = "::"

    class Handler(BaseHTTPRequestHandler):
        timeout = 10

        def do_GET(self) -> None:
            path = self.path.partition("?")[0]
            status = {"/metrics": 200, "/healthz": 200, "/readyz": 200 if is_ready() else 503}.get(path, 404)
            body = client.generate_latest(registry) if path == "/metrics" else self.responses[status][0].encode()
            self.send_response(status)
            self.send_header("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *arguments: object, **options: object) -> None:
            pass

    class Server(ThreadingTCPServer):
        allow_reuse_address = daemon_threads = True
        address_family = socket.AF_INET6 if ":" in address else socket.AF_INET

        def handle_error(self, request: object, client_address: object) -> None:
            """A client that leaves early is no news."""

    try:
        server = Server((address.strip("[]"), int(port)), Handler)
    except (OSError, OverflowError) as error:
        raise EdgeError(f"Cannot listen on {listen} ({error}).", "Correct pfsense_watch_listen.") from None
    threading.Thread(target=server.serve_forever, daemon=True).start()
