# SPDX-License-Identifier: GPL-3.0-or-later
"""Chooses the API server and the credentials: in-cluster, a host with a token, or a kubeconfig."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import replace
from urllib.parse import urlsplit

from ....module_utils._schema.errors import EdgeError
from ..access import Access, with_environment
from .kubeconfig import from_kubeconfig
from .server import ApiServer, is_loopback, is_within, read_file

SERVICE_ACCOUNT = "/var/run/secrets/kubernetes.io/serviceaccount"


def find_server(access: Access, environ: Mapping[str, str]) -> ApiServer:
    if not 0 < access.timeout <= 86400:
        raise EdgeError(f"The Kubernetes timeout is {access.timeout}.", "Give a number of seconds from 1 to 86400.")
    access = with_environment(access, environ)
    if access.in_cluster:
        server = _in_cluster(access, environ)
    elif access.host and not (access.kubeconfig or access.context):
        server = ApiServer(access.host, "the options or K8S_AUTH_* variables")
    else:
        server = from_kubeconfig(access, environ)
    server = _overridden(server, access)
    url, host = _checked_url(server)
    return replace(
        server,
        url=url,
        proxy=_proxy(url, host, access, server, environ),
        proxy_login=environ.get("K8S_AUTH_PROXY_HEADERS_PROXY_BASIC_AUTH", ""),
        impersonation=_impersonation(server, access),
    )


def _in_cluster(access: Access, environ: Mapping[str, str]) -> ApiServer:
    if access.kubeconfig or access.context or access.host:
        raise EdgeError(
            "In-cluster credentials were asked for together with a kubeconfig, context or host.",
            "Set only one of them.",
        )
    host, port = environ.get("KUBERNETES_SERVICE_HOST"), environ.get("KUBERNETES_SERVICE_PORT")
    if not host or not port:
        raise EdgeError(
            "In-cluster credentials were asked for, but KUBERNETES_SERVICE_HOST and KUBERNETES_SERVICE_PORT are not "
            "set, so this is not a pod.",
            "Turn pfsense_in_cluster off and give a kubeconfig.",
        )
    token = read_file(f"{SERVICE_ACCOUNT}/token", "service account token").decode("latin-1").strip()
    return ApiServer(
        f"https://[{host}]:{port}" if ":" in host else f"https://{host}:{port}",
        "the pod's service account",
        authorization=f"Bearer {token}",
        ca=read_file(f"{SERVICE_ACCOUNT}/ca.crt", "service account CA"),
    )


def _overridden(server: ApiServer, access: Access) -> ApiServer:
    def pem(path: str | None, what: str) -> bytes:
        return read_file(os.path.expanduser(path or ""), what)

    if access.api_key or access.client_cert:
        # As a whole: the server would prefer a kubeconfig's client certificate to the token that was given.
        server = replace(
            server,
            origin="the options or K8S_AUTH_* variables",
            authorization=f"Bearer {access.api_key.strip()}" if access.api_key else "",
            client_cert=pem(access.client_cert, "client certificate"),
            client_key=pem(access.client_key, "client key"),
        )
    return replace(
        server,
        url=access.host or server.url,
        ca=pem(access.ca_cert, "Kubernetes CA") or server.ca,
        verify=server.verify if access.validate_certs is None else access.validate_certs,
    )


def _impersonation(server: ApiServer, access: Access) -> tuple[tuple[str, str], ...]:
    headers = (("Impersonate-User", access.impersonate_user),) if access.impersonate_user else server.impersonation
    if not access.impersonate_groups:
        return headers
    if not headers:
        raise EdgeError(
            "Groups to impersonate were given, and no user.", "Set impersonate_user or K8S_AUTH_IMPERSONATE_USER too."
        )
    others = (header for header in headers if header[0] != "Impersonate-Group")
    return (*others, *(("Impersonate-Group", group) for group in access.impersonate_groups))


def _checked_url(server: ApiServer) -> tuple[str, str]:
    """The URL without a final slash, and its host."""
    url = server.url.strip().rstrip("/")
    url = url if "://" in url else f"https://{url}"
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and parts.port != 0 and not set(url) & set("@?# \t\r\n")
    except ValueError:
        valid = False
    if not valid or not parts.hostname:
        # Not quoted: it may hold a password.
        raise EdgeError(
            f"The API server address from {server.origin} is not a plain URL.",
            "Write it like https://k8s.example.com:6443, with no user name or password.",
        )
    if parts.scheme == "http" and server.authorization and not is_loopback(parts.hostname):
        raise EdgeError(f"The Kubernetes credentials would travel unencrypted to {url}.", "Use an https:// address.")
    return url, parts.hostname


def _proxy(url: str, host: str, access: Access, server: ApiServer, environ: Mapping[str, str]) -> str:
    """As for kubectl, a proxy named for this cluster comes before the general one, which spares loopback."""
    # The client's own choice sends loopback through the proxy, and knows no exception such as *.example.com.
    proxy, exceptions = access.proxy or server.proxy, access.no_proxy or ""
    if not proxy and not is_loopback(host):
        variable = f"{urlsplit(url).scheme}_proxy"
        proxy = environ.get(variable.upper()) or environ.get(variable, "")
        exceptions += "," + (environ.get("NO_PROXY") or environ.get("no_proxy", ""))
    names = (f".{host}", f".{urlsplit(url).netloc.lower()}")
    for entry in exceptions.lower().replace(",", " ").split():
        if entry == "*" or is_within(host, entry) or any(name.endswith("." + entry.lstrip("*.")) for name in names):
            return ""
    return proxy if not proxy or "://" in proxy else f"http://{proxy}"
