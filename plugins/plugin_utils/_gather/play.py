# SPDX-License-Identifier: GPL-3.0-or-later
"""One host's view of its variables, the inventory and the cluster."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from typing import Any

from ...module_utils._schema.errors import EdgeError
from ...module_utils._schema.fields import Table, Values
from .._features.feature import Feature
from .._kube.access import Access
from .._kube.opening import open_reader
from .._kube.reader import Reader
from .._kubespray.inventory import Groups, Host, HostVars
from .._variables.sync import SHARED, TRANSACTION
from .._variables.table import read_variables


def locate(given: str, variable: Callable[[str], Any]) -> str:
    """A relative path starts from where Ansible was run, or else from the playbook or the inventory."""
    given = os.path.expanduser(given)
    folders = [os.getcwd(), variable("playbook_dir"), variable("inventory_dir")]
    places = [os.path.join(folder, given) for folder in folders if folder]
    return next(filter(os.path.exists, places), places[0])


def password_in_file(variable: Callable[[str], Any]) -> str | None:
    """That of pfsense_password_file, without the line break that an editor adds."""
    given = read_variables(variable, "pfsense", Table(SHARED.fields["password_file"]))["password_file"]
    if not given:
        return None
    try:
        with open(locate(given, variable), encoding="utf-8-sig") as file:
            password = file.read().rstrip("\r\n")
    except (OSError, UnicodeError) as error:
        cause = getattr(error, "strerror", "it is not UTF-8")
        raise EdgeError(f"The file {given} cannot be read: {cause}.", "Correct pfsense_password_file.") from None
    if not password:
        raise EdgeError(f"The file {given} of pfsense_password_file is empty.", "Write the password to it.")
    return password


class Play:
    """`variable` gives a variable's templated value, or None. Nothing is evaluated or read until it is needed."""

    def __init__(self, variable: Callable[[str], Any], task_vars: Mapping[str, Any]) -> None:
        self.variable, self.task_vars = variable, task_vars
        self.host = str(task_vars.get("inventory_hostname", ""))
        self.hosts: list[str] = list(task_vars.get("ansible_play_hosts_all", []))
        self.groups: Groups = task_vars.get("groups", {})
        self.hostvars: HostVars = task_vars.get("hostvars", {})
        self.warnings: list[str] = []
        self.cluster_was_read = False
        # By feature, the settings that a long-running caller has worked out once and for all.
        self.settings: dict[str, Values] = {}
        # Called when these features have all their records, before they make their entries.
        self.once_gathered: Callable[[list[Feature]], None] = lambda features: None
        self._open_live: Callable[[], Reader] | None = None

    def anew(self, open_live: Callable[[], Reader] | None = None) -> Play:
        """For another read of the cluster, which `open_live` can take over unless there are manifests."""
        play = Play(self.variable, self.task_vars)
        play.settings, play._open_live = self.settings, open_live
        return play

    def read(self, prefix: str, table: Table) -> Values:
        return read_variables(self.variable, prefix, table)

    def variables_of(self, feature: Feature) -> Values:
        return self.read(f"pfsense_{feature.name}", feature.variables)

    def path(self, given: str) -> str:
        return locate(given, self.variable)

    @cached_property
    def shared(self) -> Values:
        return self.read("pfsense", SHARED)

    @cached_property
    def transaction(self) -> Values:
        return self.read("pfsense", TRANSACTION)

    @property
    def owner(self) -> str:
        return self.transaction["owner"] or ""

    def require_owner(self) -> None:
        if not self.owner:
            raise EdgeError("pfsense_owner is not set.", "Set it to this cluster's name on the firewall, such as prod.")

    def overrides(self, name: str) -> bool:
        """Whether the play or a role gives this variable another value than the inventory does."""
        if name not in self.task_vars:
            return False
        inherited = self.hostvars.get(self.host, {})
        try:
            return name not in inherited or bool(self.variable(name) != Host(self.host, inherited).get(name))
        except EdgeError:
            # It refers to the variables of a group that this host is not in, or to those of the play.
            return self.can_evaluate(name)

    def can_evaluate(self, name: str) -> bool:
        try:
            return self.variable(name) is not None
        except EdgeError:
            return False

    def owned_hosts(self, names: Iterable[str]) -> HostVars:
        """Those of these hosts that have this owner, or none. One inventory may hold the clusters of several."""
        everyone = {name: self.hostvars[name] for name in names}
        return {
            name: variables
            for name, variables in everyone.items()
            if str(Host(name, variables).get("pfsense_owner") or self.owner) == self.owner
        }

    @cached_property
    def access(self) -> Access:
        kubeconfig = self.shared["kubeconfig"]
        return Access(
            kubeconfig=kubeconfig and os.pathsep.join(map(self.path, kubeconfig.split(os.pathsep))),
            context=self.shared["context"],
            manifests=tuple(map(self.path, self.shared["manifests"])),
            in_cluster=self.shared["in_cluster"],
            timeout=self.shared["cluster_timeout"],
        )

    @cached_property
    def cluster(self) -> Reader:
        self.cluster_was_read = True
        if self._open_live and not self.access.manifests:
            return self._open_live()
        return open_reader(self.access, os.environ)
