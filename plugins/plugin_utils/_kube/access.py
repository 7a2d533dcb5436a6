# SPDX-License-Identifier: GPL-3.0-or-later
"""Where to read Kubernetes objects from, as the user said it in options and in the environment."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from ...module_utils._schema.errors import EdgeError, Refusal
from ...module_utils._schema.values import parse_bool, shown

# What follows K8S_AUTH_ in the names that kubernetes.core reads, in its order. AWX's credential sets the second ones.
_KUBECONFIG_VARIABLES = {"kubeconfig": ("KUBECONFIG",), "context": ("CONTEXT",)}
_SERVER_VARIABLES = {
    "host": ("HOST",),
    "api_key": ("API_KEY",),
    "ca_cert": ("CA_CERT", "SSL_CA_CERT"),
    "client_cert": ("CLIENT_CERT", "CERT_FILE"),
    "client_key": ("CLIENT_KEY", "KEY_FILE"),
    "validate_certs": ("VALIDATE_CERTS", "VERIFY_SSL"),
}
# Impersonation is for any cluster: without it, the read would have more rights than were meant.
_GENERAL_VARIABLES = {
    "proxy": ("PROXY",),
    "no_proxy": ("NO_PROXY",),
    "impersonate_user": ("IMPERSONATE_USER",),
    "impersonate_groups": ("IMPERSONATE_GROUPS",),
}


@dataclass(frozen=True)
class Access:
    """None and the empty string both mean "not set"."""

    kubeconfig: str | None = None
    context: str | None = None
    manifests: tuple[str, ...] = ()
    in_cluster: bool = False
    timeout: float = 30
    host: str | None = None
    api_key: str | None = field(default=None, repr=False)
    ca_cert: str | None = None
    client_cert: str | None = None
    client_key: str | None = None
    validate_certs: bool | None = None
    proxy: str | None = field(default=None, repr=False)
    no_proxy: str | None = None
    impersonate_user: str | None = None
    impersonate_groups: Sequence[str] | None = None


def with_environment(access: Access, environ: Mapping[str, str]) -> Access:
    """Fills what is not set from K8S_AUTH_*, without mixing the settings of two clusters."""
    variables: dict[str, tuple[str, ...]] = dict(_GENERAL_VARIABLES)
    if not access.in_cluster:
        if not access.host:
            variables |= _KUBECONFIG_VARIABLES
        names_another_cluster = (access.kubeconfig or access.context) and environ.get("K8S_AUTH_HOST")
        if not names_another_cluster:
            variables |= _SERVER_VARIABLES
    found: dict[str, Any] = {}
    for option, endings in variables.items():
        names = (f"K8S_AUTH_{ending}" for ending in endings)
        variable = next((name for name in names if environ.get(name, "").strip()), None)
        if variable and getattr(access, option) in (None, "", (), []):
            found[option] = _parsed(option, variable, environ[variable].strip())
    return replace(access, **found)


def _parsed(option: str, variable: str, text: str) -> object:
    if option == "validate_certs":
        return as_boolean(text, variable)
    if option == "impersonate_groups":
        return [group.strip() for group in text.split(",") if group.strip()]
    return text


def as_boolean(value: object, what: str) -> bool:
    try:
        return parse_bool(value)
    except Refusal:
        raise EdgeError(f"{what} is {shown(value)}.", "Set it to true or false.") from None
