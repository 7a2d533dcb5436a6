# SPDX-License-Identifier: GPL-3.0-or-later
"""Requests to an API server, always verified against the cluster's CA and never through a proxy."""

from __future__ import annotations

import contextlib
import http.client
import json
import socket
import ssl
import tempfile
from collections.abc import Callable, Iterator
from typing import Any
from urllib.parse import urlencode

from .. import urls
from ..system import NodeError
from .kubeconfig import Kubeconfig

# Every kubeadm certificate has this name, so it tells the cluster's API servers before they have any new one.
ANY_SERVER = "kubernetes"
_SECONDS = 10
_WRITE_ATTEMPTS = 5
_PAGE = 250
# The cluster's CA may be an intermediate one. Python names this flag only from 3.10.
_PARTIAL_CHAIN = 0x80000


def tls_context(config: Kubeconfig) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.verify_flags |= _PARTIAL_CHAIN
    try:
        context.load_verify_locations(cadata=config.pem("certificate-authority"))
        with tempfile.NamedTemporaryFile("w") as identity:
            identity.write(f"{config.pem('client-certificate')}\n{config.pem('client-key')}")
            identity.flush()
            context.load_cert_chain(identity.name)
    except ssl.SSLError as error:
        raise NodeError(f"{config.path} holds no usable certificate and key ({error}). Renew it.") from None
    return context


class Api:
    """The server at `url`, whose certificate must have `name`, by default the URL's host."""

    def __init__(self, context: ssl.SSLContext, url: str, name: str = "") -> None:
        self._context, self.url = context, url
        self._address = urls.split(url)
        self._name = name or self._address[0]
        self._connection = http.client.HTTPConnection(*self._address)

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except ssl.SSLCertVerificationError as error:
            cause = error.verify_message.rstrip(".")
            raise NodeError(f"{self.url} shows no certificate of this cluster for {self._name} ({cause}).") from None
        except (OSError, http.client.HTTPException) as error:
            raise NodeError(f"{self.url} does not answer ({error}).") from None

    def _connect(self) -> ssl.SSLSocket:
        with socket.create_connection(self._address, _SECONDS) as plain:
            plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            return self._context.wrap_socket(plain, server_hostname=self._name)

    def certificate(self) -> bytes:
        with self._explained(), self._connect() as secured:
            return secured.getpeercert(binary_form=True) or b""

    def _exchange(self, method: str, path: str, payload: str | None) -> tuple[int, bytes]:
        connection = self._connection
        try:
            connection.sock = connection.sock or self._connect()
            connection.request(method, path, payload, {"Content-Type": "application/json"})
            with connection.getresponse() as response:
                return response.status, response.read()
        except (OSError, http.client.HTTPException):
            connection.close()
            raise

    def _request(self, method: str, path: str, allowed: tuple[int, ...], body: object = None) -> tuple[int, bytes]:
        payload = None if body is None else json.dumps(body)
        may_be_stale = method == "GET" and self._connection.sock is not None
        with self._explained():
            try:
                status, reply = self._exchange(method, path, payload)
            except (OSError, http.client.HTTPException):
                if not may_be_stale:
                    raise
                status, reply = self._exchange(method, path, payload)
        if status not in allowed:
            raise NodeError(f"{self.url} answers {method} {path} with status {status} ({_reason(reply)}).")
        return status, reply

    def check_ready(self) -> None:
        """On a new connection: one that is open says nothing of the path as it is now."""
        self._connection.close()
        with contextlib.closing(self._connection):
            self._request("GET", "/readyz", (200,))

    def get(self, path: str) -> dict[str, Any] | None:
        status, reply = self._request("GET", path, (200, 404))
        return json.loads(reply) if status == 200 else None

    def items(self, path: str, **query: str) -> Iterator[dict[str, Any]]:
        """The objects of a list, read a page at a time."""
        query["limit"] = str(_PAGE)
        while True:
            page = json.loads(self._request("GET", f"{path}?{urlencode(query)}", (200,))[1])
            yield from page["items"]
            query["continue"] = page["metadata"].get("continue")
            if not query["continue"]:
                return

    def edit(self, path: str, change: Callable[[dict[str, Any]], bool], dry_run: bool) -> bool:
        """Saves the object if `change` alters it and says so. If another writer comes between, it starts again."""
        target = f"{path}?dryRun=All" if dry_run else path
        for _attempt in range(_WRITE_ATTEMPTS):
            found = self.get(path)
            if found is None or not change(found):
                return False
            if self._request("PUT", target, (200, 409), found)[0] == 200:
                return True
        raise NodeError(f"{path} keeps changing. Wait until the other writer has finished, then run again.")


def _reason(reply: bytes) -> str:
    try:
        return str(json.loads(reply)["message"])[:300]
    except (ValueError, KeyError, TypeError):
        lines = reply.decode(errors="replace").splitlines()
        return " ".join(line for line in lines if not line.startswith("[+]"))[:300]
