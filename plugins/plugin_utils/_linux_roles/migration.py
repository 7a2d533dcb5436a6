# SPDX-License-Identifier: GPL-3.0-or-later
"""The role apiserver_endpoint: which step concerns which host, and with what settings."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from typing import Any

from ...module_utils._linux import urls
from ...module_utils._linux.migration import history
from ...module_utils._linux.system import NodeError
from ...module_utils._schema.errors import EdgeError
from ...module_utils._schema.fields import Values
from .._ansible.plain import plain
from .._gather.play import Play
from .._kubespray import inventory
from .._variables.endpoint import MODES, VARIABLES
from .endpoint import endpoint_of
from .migration_plan import Answers, Plan, obstacles, plan_migration, plan_rollback, router_urls
from .migration_report import report

# What the playbook keeps: the plan, each host's last result and first failure, and the group of hosts that have one.
PLAN, RESULT, FAILURE, STOPPED = (f"__apiserver_endpoint_{name}" for name in ("plan", "result", "failure", "stopped"))

_ON_EVERY_NODE = ("survey", "record", "preflight", "verify", "kubelets", "paths", "clients")
_ONCE = ("configmaps", "workloads", "advice")
# These move no client and need no other host, so they also run after a stop.
_BOOKKEEPING = ("survey", "record", "clients")
_NO_COMMAND = "none"


def act(play: Play, check_mode: bool, run_module: Callable[[Values], dict[str, Any]]) -> dict[str, Any]:
    values = play.read("apiserver_endpoint", VARIABLES)
    if values["step"] == "plan":
        return {"changed": False, "plan": asdict(_make_plan(play, values))}
    if values["step"] == "report":
        plan = _plan(play) or Plan()
        failures = {host: plain(play.hostvars[host][FAILURE]) for host in play.groups.get(STOPPED, [])}
        return report(_answers(play), values["mode"], history.parse(plan.migrations), failures, check_mode)
    arguments = module_arguments(play)
    if arguments is None:
        # This result replaces that of the step `paths`, which the host that moves the pods may have yet to read.
        kept = {"answer": _answer(play, play.host)} if values["step"] == "workloads" else {}
        return {"changed": False, "skipped": True, "summary": [], "msg": "Not for this mode or this host.", **kept}
    return run_module(arguments)


def module_arguments(play: Play) -> Values | None:
    """None if the step is not for this mode or this host, or the run has stopped."""
    values, plan = play.read("apiserver_endpoint", VARIABLES), _plan(play)
    step, mode = (values["step"], values["mode"]) if values["step"] else ("verify", "verify")
    control_plane, nodes = inventory.control_plane(play.groups), inventory.cluster_hosts(play.groups)
    if not control_plane:
        raise EdgeError("The inventory has no control-plane host. Put each one into the group kube_control_plane.")
    concerned = [host for host in (nodes if step in _ON_EVERY_NODE else control_plane) if host in play.hosts]
    if step in _ONCE:
        concerned = [plan.spokesman] if plan and plan.spokesman else concerned[:1]
    if step not in MODES[mode] or play.host not in concerned:
        return None
    if step == "record" and not (plan and plan.begins and plan.follows_another):
        return None
    if plan and step not in _BOOKKEEPING:
        if play.groups.get(STOPPED):
            return None
        if plan.refusal:
            raise EdgeError(plan.refusal)
    if step == "preflight" and mode == "migrate":
        _require_all(play, nodes)
    settings = {"mode": mode, **_targets(play, values, mode == "rollback" or step in _BOOKKEEPING), **_tools(values)}
    settings["inventory_names"] = _inventory_names(play) if step == "advice" else []
    settings["plan"] = plan and _plan_for(play, values, plan)
    return {"step": step, "settings": settings}


def _require_all(play: Play, nodes: list[str]) -> None:
    left_out = [host for host in nodes if host not in play.hosts]
    if left_out:
        raise EdgeError(
            f"The play leaves out {', '.join(left_out)}. The cluster's ConfigMaps are for every node, so every node "
            "must verify the new path first. Run without --limit."
        )


def _plan(play: Play) -> Plan | None:
    """None where the role runs a step outside the playbook."""
    made = (play.variable(PLAN) or {}).get("plan")
    return Plan(**made) if made else None


def _answer(play: Play, host: str) -> Values:
    result = play.hostvars[host].get(RESULT) or {}
    return {} if result.get("failed") else dict(plain(result.get("answer", {})))


def _answers(play: Play) -> Answers:
    given = {host: _answer(play, host) for host in inventory.cluster_hosts(play.groups)}
    return Answers(
        {host: answer for host, answer in given.items() if answer},
        [host for host, answer in given.items() if not answer],
    )


def _make_plan(play: Play, values: Values) -> Plan:
    """A refusal is left to the steps, so that the run ends as any other that fails."""
    try:
        if values["mode"] == "rollback":
            return plan_rollback(_answers(play), values["migration"])
        if values["mode"] == "migrate":
            url = _new_endpoint(play, values)["url"]
            return plan_migration(_answers(play), url, values["switch_loopback"], values["unchecked_nodes"])
    except (EdgeError, NodeError) as error:
        return Plan(refusal=str(error))
    return Plan()


def _plan_for(play: Play, values: Values, plan: Plan) -> Values:
    if values["step"] != "workloads":
        return asdict(plan)
    trials = _answers(play)
    found = {"obstacles": obstacles(trials, plan.paths, values["unchecked_nodes"]), "router_urls": router_urls(trials)}
    return {**asdict(plan), **found}


def _inventory_names(play: Play) -> list[str]:
    """If the variable needs kubespray's defaults, the certificates still have its names."""
    with suppress(EdgeError):
        names = play.variable("supplementary_addresses_in_ssl_keys") or []
        return [name for name in (names if isinstance(names, list) else [names]) if name and isinstance(name, str)]
    return []


def _new_endpoint(play: Play, values: Values) -> Values:
    endpoint = endpoint_of(play, values)
    host = endpoint["name"] or endpoint["address"]
    if "_" in host:
        raise EdgeError(f"kubeadm puts no name with an underscore, such as {host}, in a certificate. Use '-'.")
    names = list(dict.fromkeys([host, endpoint["address"], *values["extra_sans"]]))
    return {"url": urls.join(host, endpoint["port"]), "address": endpoint["address"], "names": names}


def _targets(play: Play, values: Values, only_this_host: bool) -> Values:
    targets: Values
    if only_this_host:
        # The inventory may name either endpoint by now, or none, and other hosts may be down.
        found, targets = [], {"url": "", "address": "", "names": []}
        if play.host in inventory.control_plane(play.groups):
            found = inventory.backends(play.hostvars, {"kube_control_plane": [play.host]})
    else:
        targets = _new_endpoint(play, values)
        found = inventory.backends(play.hostvars, play.groups, targets["address"])
    backends = {each["name"]: urls.join(each["address"], each["port"]) for each in found}
    return {**targets, "backends": backends, "own_url": backends.get(play.host, "")}


def _tools(values: Values) -> Values:
    as_given = ("config_dir", "kubeconfigs", "kubeadm", "kubelet_restart_command", "switch_loopback", "timeout")
    restart = values["apiserver_restart_command"]
    return {
        **{name: values[name] for name in as_given},
        "migration": values["migration"],
        # kubespray makes pki a link to its own folder.
        "cert_dir": values["cert_dir"] or f"{values['config_dir']}/pki",
        "kubeadm_config": values["kubeadm_config"] or f"{values['config_dir']}/kubeadm-config.yaml",
        "apiserver_restart_command": "" if restart == _NO_COMMAND else restart,
    }
