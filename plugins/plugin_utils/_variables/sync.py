# SPDX-License-Identifier: GPL-3.0-or-later
"""The variables of the role pfsense_sync, which every feature shares."""

from __future__ import annotations

from ...module_utils._model.marker import OWNER
from ...module_utils._schema.fields import Table
from ...module_utils._schema.values import BOOL, WORDS, matching, number
from .table import Variable
from .value_types import NAMESPACED, SECRET, TEXTS

# Each is the variable pfsense_<option>. These go to the transaction as the module options of the same name.
TRANSACTION = Table(
    Variable(
        "owner",
        matching(OWNER.pattern, "up to 63 letters, digits, '.', '_' and '-', such as prod"),
        description="Required. This cluster's name on the firewall.",
    ),
    Variable("url", WORDS, description="The address of the pfSense GUI. Falls back to E(PFSENSE_URL)."),
    Variable("username", WORDS, description="The account. Falls back to E(PFSENSE_USERNAME), then to V(admin)."),
    Variable("password", SECRET, description="Its password. Falls back to E(PFSENSE_PASSWORD)."),
    Variable(
        "ca_path",
        WORDS,
        description="The CA of the GUI's certificate. Falls back to E(PFSENSE_SSLCAFILE) and E(PFSENSE_SSLCAPATH).",
    ),
    Variable(
        "validate_certs",
        BOOL,
        description="Whether to verify the GUI's certificate. It is verified unless E(PFSENSE_INSECURE) is true.",
    ),
    Variable(
        "secondary_url", WORDS, description="The GUI of the HA secondary, which gets what pfSense does not copy to it."
    ),
    Variable("secondary_password", SECRET, description="The account's password on the secondary, if it differs."),
    Variable(
        "allow_secondary",
        BOOL,
        default=False,
        description="Writes to a firewall although it looks like an HA secondary.",
    ),
    Variable("timeout", number(1, 3600), default=200, description="Seconds to wait for each reply of the firewall."),
    Variable(
        "verify_timeout",
        number(1, 170),
        default=30,
        description="Seconds to wait for a daemon to confirm a change before the change is undone.",
    ),
    Variable(
        "config_file",
        WORDS,
        description="A C(config.xml) backup to edit in place. If it is set, no firewall is contacted.",
    ),
    Variable("strict", BOOL, default=False, description="Whether a conflict or a faulty object fails the run."),
    Variable(
        "allow_mass_delete",
        BOOL,
        default=False,
        description="Allows removing more than 3, and more than half, of the entries of one kind in a feature.",
    ),
    Variable(
        "allow_unapplied_edits",
        BOOL,
        default=False,
        description="Goes ahead although changes saved in the GUI and not applied will go live too.",
    ),
    Variable(
        "rebind", BOOL, default=False, description="Binds the owner to this cluster even if it is bound to another."
    ),
    Variable(
        "haproxy_always_reload",
        BOOL,
        default=False,
        description="Reloads HAProxy for each change, also for one that could be made while it runs.",
    ),
    Variable("take_over", TEXTS, default=[], description="Names to take from whoever holds them."),
)
SHARED = Table(
    Variable(
        "password_file", WORDS, description="A file with the firewall's password, if C(pfsense_password) is not set."
    ),
    Variable("events", BOOL, default=False, description="Whether to tell each object's fate in a Kubernetes Event."),
    Variable("metrics_file", WORDS, description="A file for the metrics, as the textfile collector reads them."),
    Variable(
        "kubeconfig",
        WORDS,
        description="The kubeconfig. Falls back to C(K8S_AUTH_*), E(KUBECONFIG) and C(~/.kube/config).",
    ),
    Variable("context", WORDS, description="The context in the kubeconfig."),
    Variable("manifests", TEXTS, default=[], description="Files or folders of manifests to read instead of a cluster."),
    Variable("in_cluster", BOOL, default=False, description="Whether to use the Pod's service account."),
    Variable(
        "cluster_timeout", number(1, 3600), default=30, description="Seconds to wait for each reply of the API server."
    ),
    Variable("haproxy_enable", BOOL, default=False, description="Whether to enable HAProxy if it is disabled."),
    Variable("haproxy_enabled", BOOL, default=False, description="The same, spelt like the features' switches."),
    Variable(
        "adopt_kpc",
        BOOL,
        default=False,
        description="Takes over this cluster's entries from kubernetes-pfsense-controller (kpc).",
    ),
    Variable(
        "kpc_controller",
        NAMESPACED,
        default="kube-system/kubernetes-pfsense-controller",
        description="kpc's namespace and controller name, by which its ConfigMaps are found.",
    ),
    Variable("kpc_controller_id", WORDS, default="", description="kpc's C(controller-id), if its ConfigMap is gone."),
)
# They have no default, since a feature's own role tells unset from false.
SWITCHES = Table(
    *(
        Variable(
            f"{name}_enabled",
            BOOL,
            description=f"Whether to run the feature of the role C(pfkube.edge.pfsense_{name}). If unset, only "
            "that role runs it.",
        )
        for name in ("dns", "services", "ingress", "apiserver", "bgp")
    )
)
