# SPDX-License-Identifier: GPL-3.0-or-later
"""The step that guards a cluster's API endpoint: it comes about whole, and never moves by accident."""

from __future__ import annotations

import re

from ..._model.kind import Entry, Kind, StepContext, TransactionStep
from ..._schema.draft import Draft
from ..._schema.errors import Aborted
from ..._schema.fields import Field, Table, Values
from ..._schema.values import ADDRESS, BOOL, NAME, NETWORKS, PORT, address_or_none
from ..network.subnets import firewall_addresses, hairpin
from ..network.virtual_ips import VIRTUAL_IPS
from .backends import HAPROXY_BACKENDS
from .frontends import HAPROXY_FRONTENDS
from .service import HAPROXY

SCOPE = "apiserver"
OPTIONS = Table(
    Field("owner", NAME, needed=True),
    Field("frontend", NAME, needed=True),
    Field("address", ADDRESS, needed=True),
    Field("port", PORT, needed=True),
    Field("clients", NETWORKS),
    Field("allow_change", BOOL),
)


def frontend_description(name: str) -> str:
    """Also the record of the endpoint's name, which need not be in the firewall's DNS."""
    return f"Kubernetes API at https://{name}" if name else "Kubernetes API"


def _own(kind: Kind, draft: Draft, owner: str) -> dict[str, Entry]:
    return {entry.key: entry for entry in kind.storage.load(draft) if entry.marker and entry.marker.is_of(owner, SCOPE)}


def _sockets(frontend: Entry | None) -> list[tuple[str, int]]:
    return [(row.get("address"), row.get("port")) for row in frontend.values.get("listen", [])] if frontend else []


def _name(frontend: Entry | None) -> str:
    found = re.search(r"https://([\w.-]+)", frontend.values.get("description", "")) if frontend else None
    return found[1] if found else ""


def _moves(draft: Draft, wanted: Values) -> list[str]:
    owner, address, port = wanted["owner"], wanted["address"], wanted["port"]
    old, new = (_own(HAPROXY_FRONTENDS, config, owner).get(wanted["frontend"]) for config in (draft.original(), draft))
    old_vips, new_vips = (_own(VIRTUAL_IPS, config, owner) for config in (draft.original(), draft))
    moves = []
    addresses = [known for known, _port in _sockets(old)] or list(old_vips)
    moves += [f"its address from {known} to {address}" for known in addresses if known != address]
    moves += [f"its port from {known} to {port}" for _address, known in _sockets(old) if known != port]
    if _name(old) not in ("", _name(new)):
        moves.append(f"its name from {_name(old)} to {_name(new) or 'none'}")
    if address in old_vips and address in new_vips:
        before, after = old_vips[address].values, new_vips[address].values
        changed = [option for option in ("interface", "mode", "vhid") if before.get(option) != after.get(option)]
        moves += [
            f"its {option} from {before.get(option, 'none')} to {after.get(option, 'none')}" for option in changed
        ]
    return moves


def _flaw(draft: Draft, wanted: Values) -> str:
    owner, name, address, port = (wanted[option] for option in ("owner", "frontend", "address", "port"))
    backend = _own(HAPROXY_BACKENDS, draft, owner).get(name)
    if not backend or (address, port) not in _sockets(_own(HAPROXY_FRONTENDS, draft, owner).get(name)):
        return (
            f"another frontend listens there, or somebody else holds a frontend or backend named {name}. Choose "
            "another address or port, or free it under Services > HAProxy"
        )
    if address not in {str(own.ip) for own in firewall_addresses(draft)}:
        return (
            "the firewall would have it neither on an interface nor as a VIP. Check pfsense_apiserver_vip_mode "
            "and pfsense_apiserver_vhid, and what holds the address under Firewall > Virtual IPs"
        )
    servers = filter(None, (address_or_none(server["address"]) for server in backend.values.get("servers", [])))
    reason = "transparent_interface" in backend.values and hairpin(draft, servers, wanted.get("clients", []))
    return f"in transparent mode {reason}. Unset pfsense_apiserver_transparent_interface" if reason else ""


def _guard(draft: Draft, wanted: Values, context: StepContext) -> list[str]:
    concerns = wanted["address"], wanted["frontend"]
    moves = [] if wanted.get("allow_change") else _moves(draft, wanted)
    if moves:
        raise Aborted(
            f"The API endpoint of owner {wanted['owner']} is live, and this run would change {' and '.join(moves)}. "
            "Kubelets and kubeconfigs still use it as it is. Restore the variables, or move the cluster first "
            "(docs/apiserver-migration.md) and run once with pfsense_apiserver_allow_change=true.",
            concerns=concerns,
        )
    flaw = _flaw(draft, wanted)
    if flaw:
        raise Aborted(
            f"The API endpoint {wanted['address']} port {wanted['port']} cannot work: {flaw}.",
            concerns=concerns,
        )
    return []


def _warn_of_removal(draft: Draft, owner: str) -> list[str]:
    def removed(kind: Kind) -> list[Entry]:
        staying = _own(kind, draft, owner)
        return [entry for key, entry in _own(kind, draft.original(), owner).items() if key not in staying]

    places = [f"{address} port {port}" for entry in removed(HAPROXY_FRONTENDS) for address, port in _sockets(entry)]
    places = places or [entry.key for entry in removed(VIRTUAL_IPS)]
    warning = (
        f"The cluster's API address goes: this removes the endpoint of owner {owner} at {', '.join(places)}. Kubelets "
        "and kubeconfigs that use it lose the cluster. To keep it, list the other scopes in pfsense_uninstall_scopes "
        f"(module option remove_scopes), and leave out {SCOPE}."
    )
    return [warning] if places else []


APISERVER_GUARD = TransactionStep(
    "apiserver_guard", HAPROXY, OPTIONS, _guard, after_entries=True, warn_of_removal=_warn_of_removal
)
