# SPDX-License-Identifier: GPL-3.0-or-later
"""The variables of the role apiserver_endpoint."""

from __future__ import annotations

from ...module_utils._linux.migration.steps import STEPS
from ...module_utils._schema.errors import Refusal
from ...module_utils._schema.fields import Table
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
from .table import Variable
from .value_types import PATH, PROGRAM

# The controller does these by itself.
_SUMMING_UP = ("plan", "report")
MODES = {
    "migrate": tuple(STEPS),
    "certificates": ("preflight", "certificates", "advice", "clients"),
    "verify": ("verify", "clients"),
    "status": ("clients",),
    "rollback": ("survey", "configmaps", "kubelets", "paths", "workloads", "kubeconfigs", "clients"),
}


def _parse_san(value: object) -> str:
    name = address_or_none(parse_text(value)) or parse_host(value, wildcard=True)
    if "_" in name:
        raise Refusal(f"{shown(value)} has an underscore, which kubeadm does not put in a certificate; use '-'")
    return name


VARIABLES = Table(
    Variable("mode", choice(*MODES), default="migrate", description="What the playbook does."),
    Variable(
        "step",
        choice(*STEPS, *_SUMMING_UP),
        description="The step to run, which the playbook sets. If empty, the role only verifies.",
    ),
    Variable(
        "address",
        ADDRESS,
        description="The new VIP. If empty, address, port and name are kubespray's C(loadbalancer_apiserver) and "
        "C(apiserver_loadbalancer_domain_name).",
    ),
    Variable("port", PORT, description="The new port. If empty, kubespray's."),
    Variable("name", HOST, description="The new DNS name. If there is none, clients dial the address."),
    Variable(
        "extra_sans",
        list_of(Type(WORDS.spec, _parse_san)),
        default=[],
        description="More names and addresses for the certificates.",
    ),
    Variable(
        "switch_loopback",
        BOOL,
        default=False,
        description="Whether the workers' kubelets, kube-proxy and the CNI move to the new endpoint even if they use "
        "a proxy on localhost.",
    ),
    Variable(
        "migration",
        number(0, 1_000_000),
        description="The number of the migration that a rollback undoes, with all later ones. If empty, the last.",
    ),
    Variable(
        "unchecked_nodes",
        list_of(WORDS),
        default=[],
        description="Nodes whose pods may get a path that was not tried from them, or that failed there.",
    ),
    Variable(
        "timeout",
        number(1, 3600),
        default=120,
        description="Seconds to wait for a path, a certificate, a lease or the next pod of a rollout.",
    ),
    Variable(
        "config_dir", PATH, default="/etc/kubernetes", description="The folder of C(kubelet.conf) and C(admin.conf)."
    ),
    Variable(
        "cert_dir",
        PATH,
        description="The folder of C(apiserver.crt) and the CA. If empty, C(pki) in the config folder.",
    ),
    Variable(
        "kubeadm_config",
        PATH,
        description="The host's kubeadm file, edited if it exists. If empty, C(kubeadm-config.yaml) in the config "
        "folder.",
    ),
    Variable(
        "kubeconfigs",
        list_of(PATH),
        default=["/root/.kube/config"],
        description="More kubeconfigs on control-plane hosts, switched if they are for this cluster.",
    ),
    Variable("kubeadm", PROGRAM, default="kubeadm", description="The kubeadm program."),
    Variable(
        "kubelet_restart_command",
        WORDS,
        default="systemctl restart kubelet",
        description="A shell command that restarts the kubelet.",
    ),
    Variable(
        "apiserver_restart_command",
        WORDS,
        default="crictl stop $(crictl ps --quiet --name '^kube-apiserver$')",
        description="A shell command, run only if the API server does not load its new certificate in time. With "
        "V(none), the step restores the previous one and fails instead.",
    ),
)
