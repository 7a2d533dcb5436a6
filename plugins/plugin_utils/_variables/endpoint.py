# SPDX-License-Identifier: GPL-3.0-or-later
"""The variables of the role apiserver_endpoint."""

from __future__ import annotations

from ...module_utils._linux.migration.steps import STEPS
from ...module_utils._schema.errors import Refusal
from ...module_utils._schema.fields import Field, Table
from ...module_utils._schema.values import (
    ADDRESS,
    BOOL,
    HOST,
    PORT,
    WORDS,
    Type,
    address_or_none,
    choice,
    list_of,
    number,
    parse_host,
    parse_text,
    shown,
)
from .value_types import PATH, PROGRAM

_SWITCHES = ("configmaps", "kubelets", "workloads", "kubeconfigs")
MODES = {
    "migrate": tuple(STEPS),
    "certificates": ("preflight", "certificates", "advice"),
    "verify": ("verify",),
    "rollback": _SWITCHES,
}


def _parse_san(value: object) -> str:
    name = address_or_none(parse_text(value)) or parse_host(value, wildcard=True)
    if "_" in name:
        raise Refusal(f"{shown(value)} has an underscore, which kubeadm does not put in a certificate; use '-'")
    return name


VARIABLES = Table(
    Field("mode", choice(*MODES), default="migrate"),
    Field("step", choice(*STEPS)),
    Field("address", ADDRESS),
    Field("port", PORT),
    Field("name", HOST),
    Field("extra_sans", list_of(Type(WORDS.spec, _parse_san)), default=[]),
    Field("switch_loopback", BOOL, default=False),
    Field("timeout", number(1, 3600), default=120),
    Field("config_dir", PATH, default="/etc/kubernetes"),
    Field("cert_dir", PATH),
    Field("kubeadm_config", PATH),
    Field("kubeconfigs", list_of(PATH), default=["/root/.kube/config"]),
    Field("kubeadm", PROGRAM, default="kubeadm"),
    Field("kubelet_restart_command", WORDS, default="systemctl restart kubelet"),
    Field("apiserver_restart_command", WORDS, default="crictl stop $(crictl ps --quiet --name '^kube-apiserver$')"),
)
