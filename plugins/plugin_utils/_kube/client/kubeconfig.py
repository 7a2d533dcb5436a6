# SPDX-License-Identifier: GPL-3.0-or-later
"""Finds and merges kubeconfig files as kubectl does, and has the Kubernetes client load the credentials."""

from __future__ import annotations

import base64
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

import yaml

from ....module_utils._linux.atomic import replace_file
from ....module_utils._schema.errors import EdgeError
from ....module_utils._schema.tree import dig
from ....module_utils._schema.values import shown
from ..access import Access
from ..documents import parse, read_text
from ..kinds import Raw
from ..names import as_text
from ..place import Place
from .exec_plugin import run_plugin
from .server import ApiServer, read_file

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
    user = _Entry({}, cluster.path, {})
    # Credentials that were given directly replace the user's, so there is no plugin to run.
    if context.get("user") and not (access.api_key or access.client_cert):
        user = entry("user", context["user"])
    settings = dict(user.settings)
    if settings.get("exec") and not (settings.get("token") or settings.get("tokenFile")):
        # The client logs a plugin's failure and goes on anonymously, and it waits for ever.
        settings |= run_plugin(settings["exec"], cluster.settings, os.path.dirname(user.path), environ, access.timeout)
    settings.pop("exec", None)
    return _load(cluster.settings, settings, user, origin)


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


def _load(cluster: Raw, settings: Raw, user: _Entry, origin: str) -> ApiServer:
    try:
        # Imported late: it takes longer than reading a thousand objects.
        from kubernetes.config.kube_config import KubeConfigLoader
    except ImportError:
        raise EdgeError(
            "Reading a kubeconfig needs the Python package kubernetes.",
            "Install it for the Python that runs Ansible: pip install kubernetes",
        ) from None
    if not cluster.get("server"):
        raise EdgeError(f"The cluster of {origin} has no server.", "Check it with 'kubectl config view'.")
    given = {**cluster, **settings}
    # Read here, so that a missing file gets a message that names it.
    files = {name: read_file(given.get(name), name) for name in _PATH_KEYS if f"{name}-data" not in given}
    # The client gets no PEM data. It would keep it in files until exit handlers run, which Ansible's workers skip.
    login = {key: value for key, value in settings.items() if not key.startswith(_PEM_KEYS)}
    config = {
        "clusters": [{"name": "chosen", "cluster": {"server": cluster["server"]}}],
        "users": [{"name": "chosen", "user": login}] if login else [],
        "contexts": [{"name": "chosen", "context": {"cluster": "chosen", "user": "chosen"}}],
    }
    loaded = SimpleNamespace(api_key={})
    try:
        KubeConfigLoader(config, "chosen", config_persister=user.save).load_and_set(loaded)
        ca, cert, key = (files[name] if name in files else _pem(given[f"{name}-data"]) for name in _PEM_KEYS)
    except Exception as error:
        # The client's messages can quote credentials.
        raise EdgeError(
            f"The certificates or credentials of {origin} cannot be loaded ({type(error).__name__}).",
            "Check that kubectl works with that context, and log in again if it asks.",
        ) from None
    authorization = next(iter(loaded.api_key.values()), "").strip()
    if "auth-provider" in settings and not authorization:
        raise EdgeError(
            f"The auth-provider {shown(dig(settings, 'auth-provider/name'))} of {origin} gave no token.",
            "Log in again, or change to an exec plugin.",
        )
    groups = [("Impersonate-Group", group.text()) for group in Place(settings)["as-groups"].each()]
    return ApiServer(
        str(cluster["server"]),
        origin,
        authorization,
        ca,
        cert,
        key,
        verify=cluster.get("insecure-skip-tls-verify") is not True,
        server_name=str(cluster.get("tls-server-name", "")),
        proxy=str(cluster.get("proxy-url", "")),
        impersonation=(("Impersonate-User", str(settings["as"])), *groups) if "as" in settings else (),
    )


def _pem(data: str) -> bytes:
    pem = base64.b64decode(data)
    if not pem.strip():
        raise ValueError("empty")
    return pem
