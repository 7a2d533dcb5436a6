# SPDX-License-Identifier: GPL-3.0-or-later
"""A kubeconfig's user as headers. Where it has several ways to log in, the choice is kubectl's."""

from __future__ import annotations

import base64
import ssl
from collections.abc import Callable
from types import SimpleNamespace
from urllib.parse import quote

from ....module_utils._schema.errors import EdgeError
from ....module_utils._schema.values import shown
from ..kinds import Raw
from ..place import Place
from .server import read_file

_HEADER_KEYS = {"token", "tokenFile", "username", "password"}
_CERTIFICATE_KEYS = {"client-certificate", "client-certificate-data"}
_LOGIN_KEYS = {*_HEADER_KEYS, *_CERTIFICATE_KEYS, "client-key", "client-key-data", "auth-provider", "exec"}
# A JWT whose only claim is "exp": 1. The client refreshes a token that has expired, and not one that is missing.
_EXPIRED = "e30.eyJleHAiOjF9.e30"


def chosen_login(user: Raw) -> Raw:
    """The user's credentials, without a plugin that kubectl would not run."""
    login = {key: value for key, value in user.items() if key in _LOGIN_KEYS and value}
    if login.keys() & {*_HEADER_KEYS, *_CERTIFICATE_KEYS}:
        login.pop("exec", None)
    return login


def authorization(login: Raw, save: Callable[[], None], origin: str) -> str:
    """`save` writes the kubeconfig, after an auth-provider has put new tokens into `login`."""
    if "token" in login or "tokenFile" in login:
        return f"Bearer {_token(login)}"
    if "username" in login:
        return "Basic " + base64.b64encode(f"{login['username']}:{login.get('password', '')}".encode()).decode()
    return _from_provider(Place(login["auth-provider"]), save, origin) if "auth-provider" in login else ""


def _token(login: Raw) -> str:
    """The file is the one that gets renewed, so it comes first."""
    try:
        return read_file(login.get("tokenFile"), "tokenFile").decode("latin-1").strip() or str(login["token"]).strip()
    except EdgeError:
        if "token" not in login:
            raise
        return str(login["token"]).strip()


def _from_provider(provider: Place, save: Callable[[], None], origin: str) -> str:
    try:
        # Imported late: it takes longer than reading a thousand objects.
        from kubernetes.config.kube_config import KubeConfigLoader
    except ImportError:
        raise EdgeError(
            "Reading a kubeconfig needs the Python package kubernetes.",
            "Install it for the Python that runs Ansible: pip install kubernetes",
        ) from None
    name, stored = provider["name"].text(), provider["config"].mapping()
    completed = {**_oidc_defaults(), **stored} if name == "oidc" else dict(stored)
    before = dict(completed)

    def save_changes() -> None:
        if changes := {key: value for key, value in completed.items() if before.get(key) != value}:
            provider.mapping()["config"] = {**stored, **changes}
            save()

    config = {
        "clusters": [{"name": "chosen", "cluster": {"server": "http://localhost"}}],
        "users": [{"name": "chosen", "user": {"auth-provider": {"name": name, "config": completed}}}],
        "contexts": [{"name": "chosen", "context": {"cluster": "chosen", "user": "chosen"}}],
    }
    loaded = SimpleNamespace(api_key={})
    try:
        KubeConfigLoader(config, "chosen", config_persister=save_changes).load_and_set(loaded)
    except Exception as error:
        # The client's messages can quote credentials.
        raise EdgeError(
            f"The credentials of {origin} cannot be loaded ({type(error).__name__}).",
            "Check that kubectl works with that context, and log in again if it asks.",
        ) from None
    header: str = next(iter(loaded.api_key.values()), "").strip()
    if header in ("", f"Bearer {_EXPIRED}"):
        raise EdgeError(
            f"The auth-provider {shown(name)} of {origin} gave no token.", "Log in again, or change to an exec plugin."
        )
    return header


def _oidc_defaults() -> Raw:
    """What kubectl does without. With no CA, the client would not verify the issuer at all."""
    return {
        "id-token": _EXPIRED,
        "client-secret": "",
        "idp-certificate-authority": ssl.get_default_verify_paths().cafile,
    }


def impersonation(settings: Raw) -> tuple[tuple[str, str], ...]:
    user = Place(settings)
    if not user["as"].text():
        return ()
    headers = [("Impersonate-User", user["as"].text())]
    if user["as-uid"].text():
        headers.append(("Impersonate-Uid", user["as-uid"].text()))
    headers += [("Impersonate-Group", group.text()) for group in user["as-groups"].each()]
    extra = user["as-user-extra"]
    for key in extra.mapping():
        headers += [(f"Impersonate-Extra-{quote(key, safe='')}", value.text()) for value in extra[key].each()]
    return tuple(headers)
