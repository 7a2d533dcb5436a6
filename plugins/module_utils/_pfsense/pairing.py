# SPDX-License-Identifier: GPL-3.0-or-later
"""What an HA pair means for the daemons: what travels beside their entries, and what pfSense's sync restarts."""

from __future__ import annotations

from .._model.kind import Entry, Service, StepContext
from .._model.pairing import Annex, Pairing
from .._schema.draft import Draft
from .._schema.fields import Values
from .._schema.tree import rows
from .dns import dnsmasq, unbound
from .haproxy.layout import ENABLE, FRONTEND_SLOT, FRONTENDS, Layout
from .haproxy.ledger import KeptOff, kept_off_in, pack_of, routes_in, shared_frontend
from .haproxy.service import HAPROXY, HAPROXY_SETTINGS
from .network import ha
from .network.system import VIPS
from .network.virtual_ips import VIRTUAL_IP_SERVICE
from .network.virtual_ips_users import vip_address

_RESOLVERS = ((unbound.UNBOUND, unbound.ENABLE), (dnsmasq.DNSMASQ, dnsmasq.ENABLE))
# The fields of a virtual IP by which the secondary tells that it has changed, but for the skew.
_VIP_FIELDS = ("mode", "interface", "vhid", "subnet", "subnet_bits", "password", "advbase")


def _load_kept_off(draft: Draft) -> list[Entry]:
    return [
        Entry(" ".join(pack), {"hosts": [list(one) for one in hosts]}, FRONTEND_SLOT.marker(tree))
        for tree in draft.rows(FRONTENDS)
        if (pack := pack_of(tree)) and (hosts := kept_off_in(tree))
    ]


def _put_kept_off(draft: Draft, key: str, values: Values | None) -> None:
    hosts, layout = [KeptOff(*one) for one in (values or {}).get("hosts", [])], Layout(draft)
    trees = [
        shared_frontend(pack, routes_in(tree, draft), hosts, tree, layout, draft)
        if (pack := pack_of(tree)) and " ".join(pack) == key
        else tree
        for tree in draft.rows(FRONTENDS)
    ]
    draft.put(FRONTENDS, trees)


def _load_enabled(draft: Draft) -> list[Entry]:
    return [Entry("enabled", {"enable": True}, None)] if draft.has(ENABLE) else []


def _put_enabled(draft: Draft, key: str, values: Values | None) -> None:
    """No run disables HAProxy."""
    HAPROXY_SETTINGS.run(draft, values or {}, StepContext("", "", lambda warning: None))


def _sync_disruptions(primary: Draft, secondary: Draft | None) -> list[str]:
    is_master = secondary.snapshot.facts.get("carp") == "MASTER" if secondary else _is_backup(primary)
    if not is_master:
        return []
    theirs = secondary or primary.original()
    return [
        f"The secondary is CARP master, and pfSense's sync will restart its {service.title}, as {cause}. Its answers "
        "pause, and its cache is emptied."
        for service, enable in _RESOLVERS
        if theirs.has(enable) and (cause := _restart_cause(service, primary, theirs, secondary is not None))
    ]


def _is_backup(primary: Draft) -> bool:
    return primary.snapshot.facts.get("carp") == "BACKUP"


def _restart_cause(service: Service, primary: Draft, theirs: Draft, is_read: bool) -> str:
    """The secondary restarts a resolver whose section differs, and both whenever it has set up a virtual IP."""

    def copied_vips(draft: Draft) -> set[tuple[str, ...]]:
        return {tuple(str(vip.get(key, "")) for key in _VIP_FIELDS) for vip in draft.rows(VIPS) if ha.is_copied(vip)}

    if primary.has(VIRTUAL_IP_SERVICE.sync_switch):
        if is_read and (own := [vip_address(vip) for vip in theirs.rows(VIPS) if not ha.is_copied(vip)]):
            return f"it does at every sync while the secondary has {own[0]}, a virtual IP that CARP does not move"
        if copied_vips(primary) - copied_vips(theirs):
            return "it gets a new or changed virtual IP"
    if primary.has(service.sync_switch) and any(_differs(primary, theirs, path) for path in service.paths):
        return "its DNS settings change (with DNS sync off, both nodes are updated while they run)"
    return ""


def _differs(primary: Draft, theirs: Draft, path: str) -> bool:
    value = primary.get(path)
    return (rows(value) != theirs.rows(path)) if isinstance(value, list) else value != theirs.get(path)


PAIRING = Pairing(
    backlog_path="pfkube_backlog",
    annexes=(
        Annex("haproxy_enabled", "HAProxy's state", HAPROXY, _load_enabled, _put_enabled),
        Annex("haproxy_kept_off", "the hosts that are kept off routes", HAPROXY, _load_kept_off, _put_kept_off),
    ),
    sync_disruptions=_sync_disruptions,
)
