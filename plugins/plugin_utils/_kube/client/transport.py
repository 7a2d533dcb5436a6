# SPDX-License-Identifier: GPL-3.0-or-later
"""Requests to an API server: TLS, timeouts, retries, and a message for each way that they fail."""

from __future__ import annotations

import json
import re
import ssl
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any
from urllib.parse import unquote, urlencode, urlsplit

from ....module_utils._schema.errors import EdgeError
from ..kinds import Raw
from ..reader import Forbidden
from .server import ApiServer
from .tls import proxy_context, server_context

ATTEMPTS = 5
MAX_WAIT = 10
# Seconds before each repeat of a read whose connection was dropped.
DROP_PAUSES = (0.25, 0.5, 1, 2)
_DROPS = (ConnectionResetError, ConnectionAbortedError, BrokenPipeError, ssl.SSLEOFError, ssl.SSLZeroReturnError)


class StatusError(EdgeError):
    """The server answered, but with neither 200 nor 403."""

    def __init__(self, problem: str, remedy: str, status: int) -> None:
        super().__init__(problem, remedy)
        self.status = status


class Transport:
    def __init__(self, server: ApiServer, timeout: float) -> None:
        try:
            # Imported late, so that reading manifests does not pay for it.
            import urllib3
            from kubernetes import client
        except ImportError:
            raise EdgeError(
                "Reading a cluster needs the Python packages kubernetes and urllib3.",
                "Install them for the Python that runs Ansible: pip install kubernetes",
            ) from None
        self.url = server.url
        self._urllib3: Any = urllib3
        self._server = server
        self._timeout = timeout
        self._who = f"The Kubernetes API server at {server.url}"
        self._headers = self._make_headers()
        self._pool = self._make_pool(client)

    def get(self, path: str, kind: str, action: str, query: Mapping[str, str] | None = None) -> Raw:
        """The reply, which must be an object of this kind. `action` completes "the request to ..." in messages."""
        url = self.url + path + (f"?{urlencode(query)}" if query else "")
        response = _once_not_busy(partial(self._send, url, action, self._accepting(kind)))
        body = _decoded(response.data)
        if response.status != 200:
            raise self._refusal(response.status, body, action)
        if not isinstance(body, dict) or body.get("kind") != kind:
            fault = f"JSON that is no {kind}" if body is not None else "something that is not complete JSON"
            if response.data.lstrip().startswith(b"<"):
                fault = "a web page, not JSON"
            raise EdgeError(
                f"{self._who} answered the request to {action} with {fault}.",
                "Check that the address is the API server's, and that no login page or proxy is in between.",
            )
        return body

    def write(self, method: str, path: str, body: Any, action: str, content_type: str = "application/json") -> None:
        """It is repeated only when the server is too busy to take it."""
        headers = self._headers.copy()
        headers["Content-Type"] = content_type
        for attempt in range(1, ATTEMPTS + 1):
            with self._explaining_failures(action):
                response = self._pool.request(
                    method, self.url + path, body=json.dumps(body), headers=headers, redirect=False
                )
            if response.status != 429:
                break
            time.sleep(attempt)
        if response.status not in (200, 201):
            raise self._refusal(response.status, _decoded(response.data), action)

    def is_ready(self) -> bool:
        """True also if the server will not say, as behind a proxy that hides the path."""
        return bool(self._send(f"{self.url}/readyz", "get /readyz", self._headers).status < 500)

    def watch(
        self, path: str, kind: str, action: str, query: Mapping[str, str], seconds: int
    ) -> Iterator[tuple[str, Raw]]:
        """The type and object of each event, until the server ends the watch after about this many seconds."""
        url = f"{self.url}{path}?{urlencode({**query, 'watch': 'true', 'timeoutSeconds': seconds})}"
        # A connection that stays silent for longer than the server was told to keep it is dead.
        timeout = self._urllib3.Timeout(connect=self._timeout, read=seconds + self._timeout)
        options = {"headers": self._accepting(kind), "redirect": False, "timeout": timeout, "preload_content": False}
        with self._explaining_failures(action):
            # A server is busy for a moment after a CRD is made, while it fills that kind's cache.
            response = _once_not_busy(partial(self._pool.request, "GET", url, **options))
            try:
                if response.status != 200:
                    raise self._refusal(response.status, _decoded(response.data), action)
                rest = b""
                for chunk in response.stream():
                    *lines, rest = (rest + chunk).split(b"\n")
                    yield from (self._event(line, action) for line in lines if line.strip())
                if rest.strip():
                    yield self._event(rest, action)
            finally:
                response.close()

    def _event(self, line: bytes, action: str) -> tuple[str, Raw]:
        event = _decoded(line)
        if not isinstance(event, dict) or not isinstance(event.get("object"), dict):
            raise EdgeError(
                f"{self._who} answered the request to {action} with something that is not an event.",
                "Check that no proxy is in between.",
            )
        if event.get("type") == "ERROR":
            code = event["object"].get("code")
            raise self._refusal(code if isinstance(code, int) else 500, event["object"], action)
        return str(event.get("type")), event["object"]

    def _accepting(self, kind: str) -> Any:
        headers = self._headers.copy()
        if kind.startswith("PartialObjectMetadata"):
            headers["Accept"] = f"application/json;as={kind};g=meta.k8s.io;v=v1"
        return headers

    def _make_headers(self) -> Any:
        pairs = [("Accept", "application/json"), ("User-Agent", "pfkube.edge"), *self._server.impersonation]
        if self._server.authorization:
            pairs.append(("Authorization", self._server.authorization))
        # Python's own refusal would quote the header.
        if not (self._server.authorization.isascii() and all(value.isprintable() for _name, value in pairs)):
            raise EdgeError(
                f"The credentials from {self._server.origin} hold a line break or another character that cannot "
                "be sent.",
                "Copy them again, as one line.",
            )
        # Python sends a header as Latin-1, and the server reads a user's name as UTF-8.
        return self._urllib3.response.HTTPHeaderDict(
            [(name, value.encode().decode("latin-1")) for name, value in pairs]
        )

    def _make_pool(self, client: Any) -> Any:
        """The client's connections. Its typed calls take 130 ms for 1,000 Ingresses, where plain JSON takes 20."""
        server = self._server
        settings = client.Configuration(host=server.url)
        settings.retries = False
        # kubectl leaves it to a SOCKS proxy to resolve the name, which urllib3 calls socks5h.
        settings.proxy, settings.no_proxy = re.sub(r"(?i)^socks5://", "socks5h://", server.proxy), ""
        if server.proxy.lower().startswith("https:"):
            settings.proxy_ssl_context = proxy_context(server)
        options: Raw = {"timeout": float(self._timeout)}
        if server.url.lower().startswith("https:"):
            # A certificate lists its names without a final dot.
            settings.verify_ssl, settings.tls_server_name = server.verify, server.server_name.rstrip(".")
            name = (server.server_name or urlsplit(server.url).hostname or "").rstrip(".")
            settings.assert_hostname = name if server.verify else False
            # The client takes a key only as a file that stays, and its older versions add CAs of their own.
            options |= {"ssl_context": server_context(server), "ca_certs": None}
        try:
            login = unquote(urlsplit(server.proxy).netloc.rpartition("@")[0]) or server.proxy_login
            settings.proxy_headers = self._urllib3.make_headers(proxy_basic_auth=login or None)
            pool = client.ApiClient(settings).rest_client.pool_manager
        except ImportError:
            raise EdgeError("A SOCKS proxy needs the Python package PySocks: pip install PySocks") from None
        except ValueError:
            raise EdgeError(
                f"The proxy for {self.url} is not a valid URL.", "Write it like http://proxy.example.com:3128."
            ) from None
        pool.connection_pool_kw.update(options)
        return pool

    def _send(self, url: str, action: str, headers: Any) -> Any:
        # A redirect leads to a login page, and would take the token along.
        read = partial(self._pool.request, "GET", url, headers=headers, redirect=False)
        with self._explaining_failures(action):
            for pause in DROP_PAUSES:
                try:
                    return read()
                except (self._urllib3.exceptions.HTTPError, OSError) as error:
                    if not self._was_dropped(error):
                        raise
                time.sleep(pause)
            return read()

    def _was_dropped(self, error: BaseException) -> bool:
        """A reset, or an end before the answer's. As for kubectl, a refused connection and a timeout are final."""
        return isinstance(error, self._urllib3.exceptions.ProtocolError) or isinstance(_root_cause(error), _DROPS)

    @contextmanager
    def _explaining_failures(self, action: str) -> Iterator[None]:
        try:
            yield
        except (self._urllib3.exceptions.HTTPError, OSError) as error:
            fault, remedy = self._failure(error, action)
            raise EdgeError(self._without_secrets(f"{self._who} {fault}"), remedy) from None

    def _failure(self, error: BaseException, action: str) -> tuple[str, str]:
        """What the server did, and the remedy."""
        errors = self._urllib3.exceptions
        cause = _root_cause(error)
        detail = getattr(cause, "strerror", None) or type(cause).__name__
        if isinstance(error, errors.ProxyError):
            return (
                f"cannot be reached through the proxy ({detail}).",
                "Check the proxy, or list the server in NO_PROXY.",
            )
        if isinstance(cause, ssl.SSLCertVerificationError) or type(cause).__name__ == "CertificateError":
            return (
                f"has a certificate that is not trusted ({getattr(cause, 'verify_message', cause)}).",
                "Give the cluster's CA in the kubeconfig or in K8S_AUTH_SSL_CA_CERT, "
                "and use a name that the certificate lists.",
            )
        if isinstance(cause, ssl.SSLError):
            return (
                f"failed in TLS ({cause.reason or detail}).",
                "Check that the port speaks HTTPS and that the client certificate is valid.",
            )
        if isinstance(error, errors.ConnectTimeoutError):  # Also a refused connection and an unknown name.
            detail = f"no answer in {self._timeout:g} seconds" if isinstance(cause, TimeoutError) else detail
            return f"is unreachable ({detail}).", "Check the address, the route to it and that the server is running."
        if isinstance(error, errors.TimeoutError) or isinstance(cause, TimeoutError):
            return (
                f"did not answer the request to {action} within {self._timeout:g} seconds.",
                "Check its health, or raise the timeout.",
            )
        return f"broke off its answer to the request to {action} ({detail}).", "Check its health, then run again."

    def _refusal(self, status: int, body: Any, action: str) -> EdgeError:
        message = body.get("message") if isinstance(body, dict) else None
        said = f"{status}: {' '.join(self._without_secrets(str(message)).split())[:400]}" if message else str(status)
        server = self._server
        if status in (401, 403) and not (server.authorization or server.client_cert):
            fault = f"refused to {action} ({said})."
            remedy = f"No credentials came from {server.origin}: add a token or a user."
        elif status == 401:
            fault = f"rejected the credentials from {server.origin} (401)."
            remedy = "They are wrong or expired: renew them."
        elif status == 403:
            fault = f"does not allow this account to {action} ({said})."
            remedy = "Grant that with a Role or ClusterRole."
        elif status == 429:
            fault = f"was too busy to {action}, {ATTEMPTS} times in a row ({said})."
            remedy = "Run again later."
        elif status >= 500:
            fault = f"failed to {action} ({said})."
            remedy = "Check its health, then run again."
        else:
            fault = f"answered the request to {action} with status {said}."
            remedy = "Check that the address is the API server's, and that no login page or proxy is in between."
        problem = f"{self._who} {fault}"
        return Forbidden(problem, remedy) if status == 403 else StatusError(problem, remedy, status)

    def _without_secrets(self, text: str) -> str:
        secret = self._server.authorization.partition(" ")[2]
        return text.replace(secret, "***") if secret else text


def _once_not_busy(read: Callable[[], Any]) -> Any:
    """The first response that does not ask for another try, or else the last."""
    for attempt in range(1, ATTEMPTS):
        response = read()
        wait = response.headers.get("Retry-After", "")
        if not (response.status == 429 or (response.status >= 500 and wait)):
            return response
        response.drain_conn()
        time.sleep(min(int(wait) if wait.isdecimal() and len(wait) < 9 else attempt, MAX_WAIT))
    return read()


def _decoded(data: bytes) -> Any:
    try:
        return json.loads(data)
    except (ValueError, RecursionError):
        return None


def _root_cause(error: BaseException) -> BaseException:
    while not isinstance(error, OSError):
        inner = error.__cause__ or next((arg for arg in error.args if isinstance(arg, BaseException)), None)
        if not (inner := inner or error.__context__):
            break
        error = inner
    return error
