# SPDX-License-Identifier: GPL-3.0-or-later
"""Virtual IPs: IP aliases and CARP addresses."""

from __future__ import annotations

import hashlib
import ipaddress

from ..._model.kind import Apply, CopiedItems, Entry, Kind, Service, Validator
from ..._model.marker import Marker
from ..._model.storage import ListStorage, text_slot
from ..._schema.draft import Draft
from ..._schema.errors import Conflict, Refusal
from ..._schema.fields import Field, Table, Values, stored
from ..._schema.tree import Tree, rows, text
from ..._schema.values import ADDRESS, WORDS, address_or_none, choice, matching, number
from ..balancer.wishes import is_pooled
from ..haproxy.layout import FRONTEND_SLOT, FRONTENDS, is_active
from . import ha
from .firewall_rules_reach import obstacle
from .subnets import Network, attached, fixed_addresses
from .system import VIPS, interface_key, interfaces
from .virtual_ips_users import USER_PATHS, listen_address, users, vip_address

SLOT = text_slot("descr")
VHID = number(1, 255)
CARP_PASSWORD = matching(r"[!-~]+", "plain ASCII without spaces", secret=True)
_LOOPBACK = "lo0"
_CARP_OPTIONS = ("vhid", "advbase", "advskew", "password")


def _parent(tree: Tree, draft: Draft) -> Tree | None:
    """The CARP VIP on which an alias is stacked."""
    return next((vip for vip in draft.rows(VIPS) if f"_vip{text(vip, 'uniqid')}" == tree.get("interface")), None)


def _root_interface(tree: Tree, draft: Draft) -> str:
    return text(_parent(tree, draft) or tree, "interface")


def _read_interface(tree: Tree, draft: Draft) -> str:
    parent = _parent(tree, draft) if text(tree, "interface").startswith("_vip") else None
    return vip_address(parent) if parent else text(tree, "interface")


def _stored_interface(name: str, draft: Draft) -> str:
    address = address_or_none(name)
    if not address:
        return _LOOPBACK if name.lower() in (_LOOPBACK, "localhost") else interface_key(name, draft)
    for vip in draft.rows(VIPS):
        if vip_address(vip) == address and vip.get("mode") == "carp":
            return f"_vip{text(vip, 'uniqid')}"
    raise Refusal(f"the firewall has no CARP address {address} to stack it on; add that in an earlier task")


OPTIONS = Table(
    stored("address", "subnet", ADDRESS),
    stored("mode", "mode", choice("ipalias", "carp"), default="ipalias"),
    Field(
        "interface",
        WORDS,
        ("interface",),
        _read_interface,
        lambda tree, name, draft: tree.update(interface=_stored_interface(name, draft)),
        needed=True,
    ),
    stored("prefix_length", "subnet_bits", number(1, 128)),
    stored("vhid", "vhid", VHID),
    stored("advbase", "advbase", number(1, 254)),
    stored("advskew", "advskew", number(0, 254)),
    stored("password", "password", CARP_PASSWORD),
    SLOT.description(WORDS),
    identity=["address"],
    on="yes",
    reserved=["descr", "uniqid", "type"],
)


def _identity(values: Values) -> str:
    return str(values.get("address", ""))


def _subnet_around(address: str, key: str, draft: Draft) -> Network | None:
    own = fixed_addresses(interfaces(draft).get(key, {}))
    return next((found.network for found in own if ipaddress.ip_address(address) in found.network), None)


class _Storage(ListStorage):
    def build(self, values: Values, marker: Marker, old: Entry | None, draft: Draft) -> Entry:
        if values.get("mode") != "carp":
            # `merged` brings along the options of the CARP address that this one was.
            left_over = {key for key in _CARP_OPTIONS if old and values.get(key) == old.values.get(key)}
            values = {key: value for key, value in values.items() if key not in left_over}
        tree = super().build(values, marker, old, draft).stored
        address = vip_address(tree)
        tree["type"] = "single"
        # Services are bound to this id. It is derived, so that check mode and a real run agree.
        tree["uniqid"] = tree.get("uniqid") or hashlib.sha256(address.encode()).hexdigest()[:13]
        subnet = _subnet_around(address, _root_interface(tree, draft), draft) or ipaddress.ip_network(address)
        tree.setdefault("subnet_bits", str(subnet.prefixlen))
        if tree["mode"] == "carp":
            tree.setdefault("advbase", "1")
            tree.setdefault("advskew", "0")
            if old and old.stored.get("vhid") and old.stored.get("interface") == tree["interface"]:
                tree.setdefault("vhid", old.stored["vhid"])
        return self.entry(tree, draft)


STORAGE = _Storage(VIPS, OPTIONS, SLOT, _identity)


class _Validator(Validator):
    def __init__(self, draft: Draft) -> None:
        super().__init__(draft)
        # By address, the interface and VHID. A VIP on its way out counts too: it may turn out to be in use.
        self.groups = {vip_address(tree): _group(tree) for tree in draft.rows(VIPS)}

    def add(self, entry: Entry) -> None:
        self.groups[entry.key] = _group(entry.stored)

    def admit(self, entry: Entry, old: Entry | None) -> None:
        if entry is old:
            return
        self._admit_address(entry)
        self._admit_interface(entry)
        if entry.values["mode"] == "carp":
            self._admit_carp(entry)
            return
        given = [option for option in _CARP_OPTIONS if option in entry.values]
        if given:
            raise Refusal(f"{given[0]} is an option of CARP; remove it, or set mode to carp")
        for tree in self.draft.rows(VIPS):
            if tree.get("interface") == f"_vip{entry.stored['uniqid']}":
                raise Refusal(f"the IP alias {vip_address(tree)} is stacked on it; move that, or keep mode carp")

    def _admit_address(self, entry: Entry) -> None:
        own = attached(entry.stored, "subnet", "subnet_bits")
        if not own:
            raise Refusal("its prefix_length is too long for IPv4; use 32 at most")
        if own.ip.is_multicast or own.ip.is_unspecified or own.ip.is_loopback:
            raise Refusal("it is a multicast, loopback or unspecified address; choose a free one of your network")
        around = _subnet_around(entry.key, _root_interface(entry.stored, self.draft), self.draft)
        for network in filter(None, (own.network, around)):
            if own.version == 4 and network.prefixlen < 31 and own.ip in (network[0], network[-1]):
                raise Refusal(f"it is the network or broadcast address of {network}; choose another")
        for key, tree in interfaces(self.draft).items():
            if any(own.ip == found.ip for found in fixed_addresses(tree)):
                raise Conflict(f"it is the address of the interface {key}; choose a free one")

    def _admit_interface(self, entry: Entry) -> None:
        parent, key = _parent(entry.stored, self.draft), _root_interface(entry.stored, self.draft)
        if entry.values["mode"] == "carp" and (parent or key == _LOOPBACK):
            raise Refusal("CARP needs a real interface; name one, or set mode to ipalias")
        if parent and (":" in vip_address(parent)) != (":" in entry.key):
            raise Refusal(f"it cannot be stacked on {vip_address(parent)}; choose a CARP address of its own family")
        if key == _LOOPBACK:
            return
        interface = interfaces(self.draft).get(key, {})
        if "enable" not in interface:
            raise Refusal(f"the interface {key} is disabled, so the address would not come up; enable it first")
        if entry.values["mode"] == "carp" and not interface.get("ipaddrv6" if ":" in entry.key else "ipaddr"):
            raise Refusal(f"CARP needs an address of the same family on the interface {key}; give it one first")

    def _admit_carp(self, entry: Entry) -> None:
        if "password" not in entry.values:
            raise Refusal("CARP needs a password; give it one")
        key, wanted = _group(entry.stored)
        taken = {vhid: other for other, (where, vhid) in self.groups.items() if where == key and other != entry.key}
        if wanted and wanted in taken:
            raise Conflict(f"{taken[wanted]} has VHID {wanted} on {key}; choose another, or leave vhid out")
        if not wanted:
            # Only the validator knows which VHIDs the entries before this one were given.
            free = next((vhid for vhid in range(1, 256) if str(vhid) not in taken), None)
            if not free:
                raise Conflict(f"all 255 VHIDs on {key} are taken; stack an IP alias on a CARP address instead")
            entry.stored["vhid"], entry.values["vhid"] = str(free), free


def _group(tree: Tree) -> tuple[str, str]:
    return text(tree, "interface"), text(tree, "vhid") if tree.get("mode") == "carp" else ""


def _brief(values: Values) -> str:
    kind = f"CARP, VHID {values.get('vhid')}," if values.get("mode") == "carp" else "IP alias"
    return f"{kind} /{values.get('prefix_length')} on {values.get('interface')}"


def _apply(draft: Draft, owner: str) -> Apply:
    def places(config: Draft) -> dict[str, tuple[str, ...]]:
        return {vip_address(tree): (*_group(tree), text(tree, "subnet_bits")) for tree in config.rows(VIPS)}

    before = places(draft.original())
    moved = [address for address, place in places(draft).items() if before.get(address, place) != place]
    disruption = f"The virtual IP {', '.join(moved)} goes down for a moment, as pfSense must add it anew."
    return Apply("configured", disruption=disruption if moved else "")


def _left_behind(draft: Draft) -> list[str]:
    added = ha.added_vips(draft) if ha.role(draft.original()) == "primary" else {}
    return [
        f"pfSense never copies the IP alias {address} to this firewall's secondary, so it cannot fail over. Set its "
        "mode to carp (for the API endpoint, pfsense_apiserver_vip_mode=carp), or stack it on a CARP address."
        for address, tree in added.items()
        if not ha.is_copied(tree)
    ]


def _unreachable(draft: Draft, owner: str) -> list[str]:
    """Warns of each of the owner's listeners on a VIP that the VIP's own interface does not let clients reach."""
    vips = {vip_address(tree): tree for tree in draft.rows(VIPS)}
    warnings = []
    for frontend in filter(is_active, draft.rows(FRONTENDS)):
        marker = FRONTEND_SLOT.marker(frontend)
        # The pools say this for their own.
        is_own = marker and marker.is_of(owner) and not is_pooled(text(frontend, "name"), marker)
        for row in rows(frontend, "a_extaddr/item") if is_own else []:
            address, port = listen_address(row), text(row, "extaddr_port")
            key = _root_interface(vips.get(address, {}), draft)
            reason = key in interfaces(draft) and port.isdecimal() and obstacle(draft, key, address, int(port))
            if reason:
                warnings.append(f"Clients on {key} cannot reach {address} port {port}: {reason}.")
    return warnings


VIRTUAL_IP_SERVICE = Service(
    name="virtual_ips",
    title="Firewall (virtual IPs)",
    paths={VIPS: None},
    agent="network/virtual_ips.php",
    live_view=lambda draft: [{**tree, "descr": ""} for tree in draft.rows(VIPS)],
    apply=_apply,
    review=lambda draft, owner: [*_left_behind(draft), *_unreachable(draft, owner)],
    reads=USER_PATHS,
    sync_switch="hasync/synchronizevirtualip",
    only_copied=CopiedItems("virtual IP", VIPS, vip_address, ha.vips_to_copy),
)

VIRTUAL_IPS = Kind(
    name="virtual_ips",
    noun="virtual IP",
    service=VIRTUAL_IP_SERVICE,
    options=OPTIONS,
    storage=STORAGE,
    identity=_identity,
    brief=_brief,
    validator=_Validator,
    # A VHID that is asked for by number must not be handed out first.
    rank=lambda values: int("vhid" not in values),
    users=users,
)
