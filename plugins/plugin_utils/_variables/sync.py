# SPDX-License-Identifier: GPL-3.0-or-later
"""The variables of the role pfsense_sync, which every feature shares."""

from __future__ import annotations

from ...module_utils._model.marker import OWNER
from ...module_utils._schema.fields import Field, Table
from ...module_utils._schema.values import (
    BOOL,
    WORDS,
    matching,
    number,
)
from .value_types import NAMESPACED, SECRET, TEXTS

# Each is the variable pfsense_<option>. These go to the transaction as the module options of the same name.
TRANSACTION = Table(
    Field("owner", matching(OWNER.pattern, "up to 63 letters, digits, '.', '_' and '-', such as prod")),
    Field("url", WORDS),
    Field("username", WORDS),
    Field("password", SECRET),
    Field("ca_path", WORDS),
    Field("validate_certs", BOOL),
    Field("secondary_url", WORDS),
    Field("secondary_password", SECRET),
    Field("allow_secondary", BOOL, default=False),
    Field("timeout", number(1, 3600), default=200),
    Field("verify_timeout", number(1, 170), default=30),
    Field("config_file", WORDS),
    Field("strict", BOOL, default=False),
    Field("allow_mass_delete", BOOL, default=False),
    Field("allow_unapplied_edits", BOOL, default=False),
    Field("rebind", BOOL, default=False),
    Field("take_over", TEXTS, default=[]),
)
SHARED = Table(
    Field("kubeconfig", WORDS),
    Field("context", WORDS),
    Field("manifests", TEXTS, default=[]),
    Field("in_cluster", BOOL, default=False),
    Field("cluster_timeout", number(1, 3600), default=30),
    Field("haproxy_enable", BOOL, default=False),
    Field("adopt_kpc", BOOL, default=False),
    Field("kpc_controller", NAMESPACED, default="kube-system/kubernetes-pfsense-controller"),
    Field("kpc_controller_id", WORDS, default=""),
)
SWITCHES = Table(*(Field(f"{name}_enabled", BOOL) for name in ("dns", "services", "ingress", "apiserver", "bgp")))
