# SPDX-License-Identifier: GPL-3.0-or-later
"""pfSense's XML-RPC endpoint: one `exec_php` call, and a clear message for each way in which it fails."""

from __future__ import annotations

import base64
import http.client
import os
import re
import ssl
import urllib.error
import urllib.parse
import urllib.request
import xmlrpc.client
from dataclasses import dataclass, field
from typing import Any
from xml.parsers.expat import ExpatError

from .._schema.errors import EdgeError, LoginRefused, ReplyLost, TooLarge, Unreachable

_BAD_LOGIN, _NO_PRIVILEGE = -1, -2
# libxml2 reads no longer text than 10,000,000 bytes. The rest is room for entities and the envelope.
_MAX_TEXT = 9_900_000
_CONNECT_SECONDS = 20
_LOCKOUT = "It was tried once: three failed logins lock this machine out of the GUI and SSH."


@dataclass(frozen=True)
class Login:
    url: str
    username: str
    password: str = field(repr=False)
    ca_paths: tuple[str, ...] = ()
    validate_certs: bool = True
    timeout: int = 200


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """A redirect would carry the password to wherever it points."""

    def redirect_request(self, *args: Any, **kwargs: Any) -> None:
        return None


class _Connection(http.client.HTTPSConnection):
    """A reply may take minutes. A firewall that is off should not keep its HA peer waiting for so long."""

    def connect(self) -> None:
        patience = self.timeout
        self.timeout = min(patience or _CONNECT_SECONDS, _CONNECT_SECONDS)
        super().connect()
        self.sock.settimeout(patience)


class _Https(urllib.request.HTTPSHandler):
    def __init__(self, context: ssl.SSLContext) -> None:
        super().__init__(context=context)
        self._tls = context

    def https_open(self, request: urllib.request.Request) -> http.client.HTTPResponse:
        return self.do_open(_Connection, request, context=self._tls)


class XmlRpcClient:
    def __init__(self, login: Login) -> None:
        self.login = login
        self.base = base_url(login.url)
        self._opener = urllib.request.build_opener(_NoRedirects, _Https(_tls(login)))

    def exec_php(self, code: str) -> Any:
        if len(code) > _MAX_TEXT:
            raise TooLarge(
                f"This change takes {len(code) / 10**6:.1f} MB to send, and PHP's XML parser on the firewall reads at "
                "most 9.9 MB. Publish fewer objects, or add them in steps."
            )
        body = self._post(xmlrpc.client.dumps((code,), "pfsense.exec_php").encode())
        # Anything that pfSense prints, as it does while booting, comes before the reply.
        start = body.find(b"<methodResponse")
        if start < 0:
            raise self._not_xmlrpc(body)
        try:
            return xmlrpc.client.loads(body[start : body.rfind(b"</methodResponse>") + 17])[0][0]
        except xmlrpc.client.Fault as fault:
            raise self._fault(fault) from None
        except (ExpatError, xmlrpc.client.ResponseError, IndexError, ValueError):
            raise ReplyLost(f"The reply from {self.base} was cut off or damaged.") from None

    def _post(self, body: bytes) -> bytes:
        # pfSense never sends a challenge, so the credentials go with the first request.
        credentials = base64.b64encode(f"{self.login.username}:{self.login.password}".encode()).decode()
        headers = {"Content-Type": "text/xml", "Authorization": f"Basic {credentials}"}
        request = urllib.request.Request(f"{self.base}/xmlrpc.php", body, headers)
        try:
            with self._opener.open(request, timeout=self.login.timeout) as reply:
                return bytes(reply.read())
        except urllib.error.HTTPError as error:
            with error:
                raise self._http_error(error) from None
        except urllib.error.URLError as error:
            raise self._connection_error(error.reason) from None
        except TimeoutError:
            raise ReplyLost(f"The firewall at {self.base} did not reply in {self.login.timeout} seconds.") from None
        except (OSError, http.client.HTTPException) as error:
            raise ReplyLost(f"The connection to {self.base} broke before its reply ({error}).") from None

    def _connection_error(self, reason: object) -> EdgeError:
        if isinstance(reason, ssl.SSLCertVerificationError):
            return EdgeError(
                f"The TLS certificate of the firewall at {self.base} is not trusted ({reason.verify_message}).",
                "Give its CA in pfsense_ca_path (module option ca_path), and use a name that the certificate holds.",
            )
        if isinstance(reason, ssl.SSLError):
            return EdgeError(f"TLS with {self.base} failed ({reason.reason}).", "Check the scheme and port in the URL.")
        return Unreachable(
            f"Cannot reach the firewall at {self.base} ({reason}).",
            "Check the URL, and that a rule lets this machine "
            "in to the GUI's port. After three failed logins, pfSense blocks a client for some minutes.",
        )

    def _http_error(self, error: urllib.error.HTTPError) -> EdgeError:
        if 300 <= error.code < 400:
            return EdgeError(f"{self.base} redirects to {error.headers.get('Location')}.", "Use the GUI's own address.")
        if error.code >= 500:
            return ReplyLost(
                f"The firewall at {self.base} answered HTTP {error.code}: its PHP failed or took too long.",
                "See the notices and the system log in its GUI.",
            )
        return EdgeError(
            f"{self.base}/xmlrpc.php answered HTTP {error.code}, which pfSense does not.",
            "Check that the URL is the pfSense GUI's own, and not a proxy or another site.",
        )

    def _not_xmlrpc(self, body: bytes) -> EdgeError:
        page = body[:20000].decode(errors="replace")
        fatal = re.search(r"(?:Fatal error|Parse error|PHP ERROR)[^\n]{0,300}", re.sub(r"<[^>]*>", "", page))
        if fatal or not page.strip():
            cause = fatal[0].strip() if fatal else "an empty reply"
            return ReplyLost(
                f"PHP on the firewall at {self.base} stopped early ({cause}).", "See the notices in its GUI."
            )
        found = "an HTML page" if "<html" in page.lower() else "other text"
        return EdgeError(
            f"{self.base}/xmlrpc.php answered with {found}, not XML-RPC.",
            "Check that the URL is the pfSense GUI's own, and not a proxy, a captive portal or another site.",
        )

    def _fault(self, fault: xmlrpc.client.Fault) -> EdgeError:
        user = self.login.username
        if fault.faultCode == _BAD_LOGIN:
            return LoginRefused(
                f"The firewall at {self.base} refused the login of {user}: wrong user name or password.",
                f"Correct pfsense_username and pfsense_password. {_LOCKOUT}",
            )
        if fault.faultCode == _NO_PRIVILEGE:
            return LoginRefused(
                f"The user {user} lacks the privilege 'System - HA node sync' on the firewall at {self.base}.",
                "Grant it under System > User Manager.",
            )
        return EdgeError(
            f"The firewall at {self.base} answered XML-RPC fault {fault.faultCode}: {str(fault.faultString)[:200]}.",
            "Check that it runs a supported version of pfSense.",
        )


def base_url(url: str) -> str:
    """The GUI's address, from the forms in which people copy it."""
    url = url.strip()
    if "@" in url:
        raise EdgeError("The firewall's URL holds a login.", "Give that in pfsense_username and pfsense_password.")
    try:
        parts = urllib.parse.urlsplit(url if "://" in url else f"https://{url}")
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and " " not in url
    except ValueError:
        usable = False
    if not usable:
        raise EdgeError(f"{url!r} is not a URL of a firewall.", "Write one such as https://firewall.example.com.")
    path = re.sub(r"(/\w+\.php)?/*$", "", parts.path, count=1)
    return f"{parts.scheme}://{parts.netloc}{path}"


def _tls(login: Login) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    if not login.validate_certs:
        context.check_hostname = False
        context.verify_mode = ssl.CERT_NONE
        return context
    # Lets the GUI's own certificate, or an intermediate CA, serve as the trust anchor.
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    if not login.ca_paths:
        context.load_default_certs()
    for path in login.ca_paths:
        try:
            context.load_verify_locations(**{"capath" if os.path.isdir(path) else "cafile": path})
        except OSError as error:
            raise EdgeError(f"Cannot use {path} as the firewall's CA ({error.strerror}).", "Give a PEM file.") from None
    return context
