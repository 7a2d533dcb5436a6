# SPDX-License-Identifier: GPL-3.0-or-later
"""Examines the firewall and the cluster. The documentation is in modules/diagnose.py."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

# First, so that the rest is loaded from bytecode.
from .. import plugin_utils  # noqa: F401
from ..module_utils._model.marker import UNKNOWN_CLUSTER, cluster_tag
from ..module_utils._run.doctor import Finding, finding, from_error, lines
from ..module_utils._run.execute import examine
from ..module_utils._schema.errors import EdgeError
from ..plugin_utils._ansible.action import VariablesAction
from ..plugin_utils._features.dns import DNS
from ..plugin_utils._gather.play import Play
from ..plugin_utils._gather.settings import ignored_variables
from ..plugin_utils._gather.source_findings import source_findings
from ..plugin_utils._gather.transaction import firewall_options
from ..plugin_utils._variables.sync import SWITCHES


class ActionModule(VariablesAction):
    NEEDS_OWNER = False

    def act(self, play: Play, arguments: Mapping[str, Any]) -> dict[str, Any]:
        options = firewall_options(play)
        result = self.one_at_a_time(options, lambda: examine(options))
        if result.get("failed"):
            return result
        findings = [*result["findings"], *_cluster(play, result["owners"]), *_domains(play, result["owners"])]
        findings += [finding("warning", "variables", found, remedy) for found, remedy in ignored_variables(play)]
        errors = sum(one["level"] == "error" for one in findings)
        return {**result, "findings": findings, "summary": lines(findings), "errors": errors}


def _domains(play: Play, owners: list[dict[str, Any]]) -> Iterator[Finding]:
    has_names = any(row["scope"] == DNS.name and play.owner in ("", row["owner"]) for row in owners)
    try:
        unlimited = (has_names or play.read("pfsense", SWITCHES)["dns_enabled"]) and not play.variables_of(DNS)[
            "domains"
        ]
    except EdgeError as error:
        yield from_error("variables", error)
        return
    if unlimited:
        found = "pfsense_dns_domains is empty, so any tenant can redirect any domain for the whole LAN"
        yield finding("warning", "DNS", found, "List the cluster's domains there.")


def _cluster(play: Play, owners: list[dict[str, Any]]) -> Iterator[Finding]:
    private = play.shared["context"], play.shared["kubeconfig"]
    try:
        identity = play.cluster.cluster_id()
    except EdgeError as error:
        yield from_error("cluster", error, *private)
        return
    bound = {row["cluster"] for row in owners if row["owner"] == play.owner} - {""}
    if identity == UNKNOWN_CLUSTER:
        remedy = "Allow these credentials to get the namespace kube-system."
        yield finding("error" if bound else "warning", "cluster", "its identity cannot be read", remedy)
    elif identity and bound - {cluster_tag(identity)}:
        found = f"this is @{cluster_tag(identity)}, and owner {play.owner} is bound to @{min(bound)}"
        yield finding(
            "error", "cluster", found, "Check the context. If the cluster was rebuilt, set pfsense_rebind once."
        )
    else:
        yield finding("ok", "cluster", f"this is @{cluster_tag(identity)}" if identity else "manifests stand in for it")
    yield from source_findings(play)
