# SPDX-License-Identifier: GPL-3.0-or-later
"""Finds and merges kubeconfig files as kubectl does, and reads the chosen context."""

from __future__ import annotations

import base64
import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import yaml

from ....module_utils._linux.atomic import replace_file
from ....module_utils._schema.errors import EdgeError
from ....module_utils._schema.values import shown
from ..access import Access
from ..documents import parse, read_text
from ..kinds import Raw
from ..names import as_text
from ..place import Place
from .exec_plugin import run_plugin
from .login import authorization, chosen_login, impersonation
from .server import ApiServer, is_loopback, read_file

_PEM_KEYS = ("certificate-authority", "client-certificate", "client-key")
_PATH_KEYS = (*_PEM_KEYS, "tokenFile")


@dataclass(frozen=True)
class _Entry:
    """A cluster, context or user, with the file that defines it."""

    settings: Raw
    path: str
    document: Raw

    def save(self) -> None:
        # An OIDC refresh token works once, so kubectl needs the new one too.
        replace_file(Path(self.path), yaml.safe_dump(self.document).encode())


def from_kubeconfig(access: Access, environ: Mapping[str, str]) -> ApiServer:
    paths = _paths(access, environ)
    where = f"The kubeconfig {os.pathsep.join(paths)}"
    entries, current = _merge(paths)

    def entry(section: str, name: object) -> _Entry:
        text = as_text(name) or ""
        if text not in entries[section]:
            known = ", ".join(sorted(entries[section])) or "none"
            raise EdgeError(f"{where} has no {section} named {shown(text)}.", f"Choose one that it has: {known}.")
        return entries[section][text]

    name = access.context or current
    if not name:
        raise EdgeError(f"{where} has no current context.", "Set pfsense_context, or name another kubeconfig.")
    context = entry("context", name).settings
    cluster = entry("cluster", context.get("cluster"))
    origin = f"the context {shown(name)} of the kubeconfig {cluster.path}"
    if not cluster.settings.get("server"):
        raise EdgeError(f"The cluster of {origin} has no server.", "Check it with 'kubectl config view'.")
    url = str(access.host or cluster.settings["server"]).strip()
    is_plain = url.lower().startswith("http://")
    user = _Entry({}, cluster.path, {})
    # Credentials that were given directly replace the user's, so there is no plugin to run.
    if context.get("user") and not (access.api_key or access.client_cert):
        # The kubeconfig for `kubectl proxy` needs no user, and may name one that it lacks.
        user = entries["user"].get(as_text(context["user"]) or "", user) if is_plain else entry("user", context["user"])
    # kubectl sends no credentials without TLS.
    login = {} if is_plain and not _stays_on_this_machine(url) else chosen_login(user.settings)
    if "exec" in login:
        # The client logs a plugin's failure and goes on anonymously, and it waits for ever.
        login |= run_plugin(login.pop("exec"), cluster.settings, os.path.dirname(user.path), environ, access.timeout)
    return _server(cluster.settings, login, user, origin)


def _stays_on_this_machine(url: str) -> bool:
    try:
        return is_loopback(urlsplit(url).hostname or "")
    except ValueError:
        return False


def _paths(access: Access, environ: Mapping[str, str]) -> list[str]:
    home = environ.get("HOME") or os.path.expanduser("~")
    listed = access.kubeconfig or environ.get("KUBECONFIG") or "~/.kube/config"
    if "\n" in listed:
        raise EdgeError("The kubeconfig setting holds several lines.", "Give the path of a file, not its content.")
    paths = [
        os.path.abspath(home + path[1:] if path.startswith("~/") else path) for path in listed.split(os.pathsep) if path
    ]
    # KUBECONFIG may list files that are not there. A file that was named for this run must be.
    found = paths if access.kubeconfig else [path for path in paths if os.path.exists(path)]
    if not found:
        raise EdgeError(
            f"No cluster to read: there is no kubeconfig at {os.pathsep.join(paths)}.",
            "Set pfsense_kubeconfig, KUBECONFIG or K8S_AUTH_HOST; pfsense_manifests to read files; "
            "or pfsense_in_cluster inside a pod.",
        )
    return found


def _merge(paths: list[str]) -> tuple[dict[str, dict[str, _Entry]], str]:
    """The first file to set a value wins. (The client lets the last current-context win: another cluster.)"""
    entries: dict[str, dict[str, _Entry]] = {"cluster": {}, "context": {}, "user": {}}
    current = ""
    for path in paths:
        what = f"The kubeconfig {path}"
        documents = [document for document in parse(read_text(path, what), what) if document is not None]
        root = Place(documents[0] if documents else {}, "kubeconfig")
        in_file = root["current-context"].text()
        current = current or in_file
        for section, named in entries.items():
            for item in root[f"{section}s"].each():
                settings = {key: value for key, value in item[section].mapping().items() if value not in (None, "")}
                for key in settings.keys() & _PATH_KEYS:
                    settings[key] = os.path.join(os.path.dirname(path), item[section][key].text())
                named.setdefault(item["name"].text(), _Entry(settings, path, root.value))
        if root.problems:
            raise EdgeError(f"{what} is malformed: {root.problems[0]}.", "Check it with 'kubectl config view'.")
    return entries, current


def _server(cluster: Raw, login: Raw, user: _Entry, origin: str) -> ApiServer:
    ca, cert, key = (_pem({**cluster, **login}, name, origin) for name in _PEM_KEYS)
    url, verify = str(cluster["server"]), cluster.get("insecure-skip-tls-verify") is not True
    # kubectl takes host:port for plain HTTP. With anything that is meant for TLS, it is HTTPS here.
    if "://" not in url and verify and not (ca or login or "tls-server-name" in cluster):
        url = f"http://{url}"
    return ApiServer(
        url,
        origin,
        authorization(login, user.save, origin),
        ca,
        cert,
        key,
        verify=verify,
        server_name=str(cluster.get("tls-server-name", "")),
        proxy=str(cluster.get("proxy-url", "")),
        impersonation=impersonation(user.settings),
    )


def _pem(settings: Raw, name: str, origin: str) -> bytes:
    """Not left to the client, which keeps PEM data in files until exit handlers run. Ansible's workers skip those."""
    if f"{name}-data" not in settings:
        return read_file(settings.get(name), name)
    with suppress(ValueError, TypeError):
        if (pem := base64.b64decode(settings[f"{name}-data"])).strip():
            return pem
    raise EdgeError(f"The {name}-data of {origin} cannot be loaded.", "It must be a PEM file in base64.")
