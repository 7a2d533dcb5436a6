# SPDX-License-Identifier: GPL-3.0-or-later
"""Where to read Kubernetes objects from, as the user said it in options and in the environment."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from ...module_utils._schema.errors import EdgeError, Refusal
from ...module_utils._schema.values import parse_bool, shown

# The names that kubernetes.core reads and that AWX's Kubernetes credential sets.
_KUBECONFIG_VARIABLES = {"kubeconfig": "K8S_AUTH_KUBECONFIG", "context": "K8S_AUTH_CONTEXT"}
_SERVER_VARIABLES = {
    "host": "K8S_AUTH_HOST",
    "api_key": "K8S_AUTH_API_KEY",
    "ca_cert": "K8S_AUTH_SSL_CA_CERT",
    "client_cert": "K8S_AUTH_CERT_FILE",
    "client_key": "K8S_AUTH_KEY_FILE",
    "validate_certs": "K8S_AUTH_VERIFY_SSL",
}
_PROXY_VARIABLES = {"proxy": "K8S_AUTH_PROXY", "no_proxy": "K8S_AUTH_NO_PROXY"}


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


def with_environment(access: Access, environ: Mapping[str, str]) -> Access:
    """Fills what is not set from K8S_AUTH_*, without mixing the settings of two clusters."""
    variables = dict(_PROXY_VARIABLES)
    if not access.in_cluster:
        if not access.host:
            variables |= _KUBECONFIG_VARIABLES
        names_another_cluster = (access.kubeconfig or access.context) and environ.get("K8S_AUTH_HOST")
        if not names_another_cluster:
            variables |= _SERVER_VARIABLES
    found: dict[str, Any] = {
        name: value
        for name, variable in variables.items()
        if getattr(access, name) in (None, "") and (value := environ.get(variable, "").strip())
    }
    if "validate_certs" in found:
        found["validate_certs"] = as_boolean(found["validate_certs"], "K8S_AUTH_VERIFY_SSL")
    return replace(access, **found)


def as_boolean(value: object, what: str) -> bool:
    try:
        return parse_bool(value)
    except Refusal:
        raise EdgeError(f"{what} is {shown(value)}.", "Set it to true or false.") from None
