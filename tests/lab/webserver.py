"""The firewall's web server. Like nginx, it only carries each request to PHP and the output back."""

import base64
import contextlib
import itertools
import json
import subprocess
import tempfile
import threading
import time
from functools import partial
from http.server import BaseHTTPRequestHandler

from tests.lab import network, pki, serving

FACTORY_PORT = 443
PHP_FATAL_ERROR = 255


def _error_page(status, title):
    return status, "text/html", f"<html><body><center><h1>{status} {title}</h1></center><hr></body></html>".encode()


def _redirect(connection, _address):
    connection.recv(65536)
    connection.sendall(
        b"HTTP/1.1 301 Moved Permanently\r\nLocation: https://fw.home.arpa/\r\nContent-Length: 0\r\n\r\n"
    )


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        self._send(_error_page(404, "Not Found"))

    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.path != "/xmlrpc.php":
            self.do_GET()
            return
        login = base64.b64decode(self.headers.get("Authorization", "").removeprefix("Basic "))
        username, _, password = login.decode(errors="replace").partition(":")
        self._send(self.server.call({"username": username, "password": password, "address": self.client_address}, body))

    def _send(self, reply):
        if reply is None:
            self.close_connection = True
            return
        status, content_type, body = reply
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


class WebServer:
    def __init__(self, machine, names, shows_errors, port):
        self.hook_errors, self.port = [], port
        self._machine = machine
        self._shows_errors = shows_errors
        self._tls = pki.authority().issue(*names).server_context()
        self._numbers = itertools.count(1)
        self._served = 0
        self._hooks = []
        self._processes = []
        self._lock = threading.Lock()
        self._listen()

    def _listen(self):
        """On the factory port, a redirect takes port 80 too."""
        serves = {self.port: self._serve, **({80: _redirect} if self.port == FACTORY_PORT else {})}
        self._servers = [
            serving.Server(network.call_in_network_of(self._machine.pid, partial(serving.listen, "::", port)), serve)
            for port, serve in serves.items()
        ]

    @contextlib.contextmanager
    def closed(self):
        self.stop()
        try:
            yield
        finally:
            self._listen()

    def before_request(self, n, callback):
        self._hooks.append((self._served + n, callback))

    def is_idle(self):
        return all(process.poll() is not None for process in self._processes)

    def stop(self):
        for server in self._servers:
            server.stop()

    def _serve(self, connection, address):
        with self._tls.wrap_socket(connection, server_side=True) as secured:
            _Handler(secured, address, self)

    def _run_hooks(self, number):
        for callback in [callback for due, callback in self._hooks if due == number]:
            try:
                callback()
            except Exception as error:
                self.hook_errors.append(error)

    def call(self, caller, body):
        """Returns the status, the content type and the body, or None to cut the connection."""
        with self._lock:
            number = self._served = next(self._numbers)
        self._run_hooks(number)
        with self._machine.path("/var/lab/events").open("a") as events:
            events.write("requests\n")
        calls = self._machine.path("/var/lab/calls")
        with tempfile.TemporaryFile() as request, tempfile.TemporaryFile() as output:
            request.write(json.dumps({**caller, "id": number}).encode() + b"\n" + body)
            request.seek(0)
            argv = ["php", "/usr/local/www/xmlrpc.php"]
            process = self._machine.start(argv, stdin=request, stdout=output, stderr=subprocess.DEVNULL)
            self._processes.append(process)
            while True:
                has_ended = process.poll() is not None
                if (calls / f"{number}.cut").exists():
                    return None
                if (calls / f"{number}.timeout").exists():
                    return _error_page(504, "Gateway Time-out")
                if has_ended:
                    output.seek(0)
                    return self._reply(process.returncode, output.read())
                time.sleep(0.003)

    def _reply(self, exit_status, text):
        if exit_status < 0:
            return _error_page(502, "Bad Gateway")
        status = 500 if exit_status == PHP_FATAL_ERROR and not self._shows_errors else 200
        return status, "text/xml" if text.startswith(b"<?xml") else "text/html", text
