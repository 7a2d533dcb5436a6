# SPDX-License-Identifier: GPL-3.0-or-later
"""Certificates with their keys. The issuers follow in the same field, so that no tenant adds an authority."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping
from typing import Any

from ..._model.kind import Apply, Entry, Kind, Service, Validator
from ..._model.marker import Marker
from ..._model.request import Change, Plan, Request
from ..._schema.draft import Draft
from ..._schema.errors import Refusal
from ..._schema.fields import Field, Table, Values
from ..._schema.tree import Tree, text, to_base64
from ..._schema.values import BOOL, HOST_OR_WILDCARD, WORDS, Type, first_few, list_of, matching
from ..haproxy.layout import RENEWAL
from ..network.system import CERTIFICATE_FIELDS, CERTIFICATES
from .chain import Chain
from .saved import SLOT, chain_of, marked_by_name
from .users import SERVICE_NAME, certificate_users, details_in_file, users_outside_haproxy


def _parse_pem(value: Any) -> str:
    if not isinstance(value, str):
        raise Refusal("it is not text; give it as PEM")
    return value


_HOSTS = list_of(HOST_OR_WILDCARD)
OPTIONS = Table(
    Field("name", matching(r"[A-Za-z0-9_*][A-Za-z0-9 ._*-]{0,399}", "letters, digits, spaces, '.', '_', '*' and '-'")),
    Field("certificate", Type({"type": "str"}, _parse_pem)),
    Field("private_key", Type({"type": "str", "no_log": True}, _parse_pem)),
    Field("hosts", _HOSTS),
    # Those of these hosts that the saved certificate covers, its successor must cover too.
    Field("hosts_to_keep", _HOSTS, private=True),
    Field("only_if_used", BOOL, private=True),
    Field("placeholder", BOOL, private=True),
    # What a saved entry shows in place of its pair.
    Field("names", list_of(WORDS), private=True),
    Field("ends", WORDS, private=True),
    Field("fingerprint", WORDS, private=True),
    identity=["name"],
)


def _identity(values: Values) -> str:
    return str(values.get("name", ""))


def _entry(tree: Tree) -> Entry:
    values: Values = {"name": text(tree, "descr")}
    marker = SLOT.marker(tree)
    if chain := chain_of(tree) if marker else None:
        values |= {"names": list(chain.names), "ends": f"{chain.ends:%Y-%m-%d}", "fingerprint": chain.fingerprint}
    return Entry(values["name"], {option: value for option, value in values.items() if value}, marker, tree)


class _Storage:
    """A tree has `prv` only if the key is new, or the target is a file. The agent keeps the one that is saved."""

    def load(self, draft: Draft) -> list[Entry]:
        return [_entry(tree) for tree in draft.rows(CERTIFICATES)]

    def build(self, values: Values, marker: Marker, old: Entry | None, draft: Draft) -> Entry:
        tree = dict(old.stored) if old else {"refid": _new_id(marker, values["name"], draft), "type": "server"}
        if values.get("placeholder") and not old:
            from .pem import placeholder_pair

            certificate, key = placeholder_pair()
            values = {**values, "certificate": certificate, "private_key": key}
        saved = chain_of(tree)
        if "certificate" in values:
            _put_pair(tree, values, saved, draft.snapshot.time)
        elif not saved or "private_key" in values or values.get("fingerprint", saved.fingerprint) != saved.fingerprint:
            raise Refusal("certificate is missing; give it, and private_key")
        tree["descr"] = values["name"]
        SLOT.mark(tree, marker)
        return _entry(tree)

    def save(self, draft: Draft, entries: list[Entry], owner: str, scope: str) -> None:
        draft.put(CERTIFICATES, [entry.stored for entry in entries])


def _new_id(marker: Marker, name: str, draft: Draft) -> str:
    """The same on both nodes of a pair. The letter in front keeps PHP from taking it for a number."""
    taken, seed = {tree.get("refid") for tree in draft.rows(CERTIFICATES)}, f"{marker.owner}/{marker.scope}/{name}"
    ids = ("f" + hashlib.sha256(f"{seed}/{attempt}".encode()).hexdigest()[:12] for attempt in range(len(taken) + 1))
    return next(refid for refid in ids if refid not in taken)


def _put_pair(tree: Tree, values: Values, saved: Chain | None, now: float) -> None:
    from .pem import read_chain, require_fitting_key, sound_key

    chain, key = read_chain(values["certificate"]), values.get("private_key")
    has_key = bool(saved and saved.public_key == chain.public_key and SLOT.marker(tree))
    if key:
        require_fitting_key(key, chain.public_key)
    elif not has_key:
        raise Refusal("private_key is missing; give it")
    needed = values.get("hosts", [])
    if saved and saved.ends.timestamp() > now:
        needed = [*needed, *filter(saved.covers, values.get("hosts_to_keep", []))]
    if lacking := [host for host in needed if not chain.covers(host)]:
        raise Refusal(f"the certificate does not cover {lacking[0]}; have it issued for that name too")
    if has_key and saved and saved.pem == chain.pem:
        return
    chain.require_usable(now)
    tree["crt"] = to_base64(chain.pem)
    # pfSense links a certificate to an authority of its issuer's name, and would add that one to the new chain.
    tree.pop("caref", None)
    if key and not has_key:
        tree["prv"] = to_base64(sound_key(key))


class _Validator(Validator):
    def admit(self, entry: Entry, old: Entry | None) -> None:
        is_renewed = old and old.stored.get("crt") != entry.stored.get("crt")
        if is_renewed and (user := users_outside_haproxy(self.draft).get(entry.stored["refid"])):
            self.warnings.append(
                f"The certificate {entry.key} changes, and {user} uses it. Restart that to take it up."
            )


def _drop_unused(kind: Kind, plan: Plan, request: Request) -> None:
    """Only the plan shows whether a Secret's routes were granted, on a frontend that ends TLS."""
    optional = {
        (part.scope, item.get("name"))
        for part in request.writing_parts
        for listed, config in part.lists
        for item in (config if listed is kind else ())
        if isinstance(item, Mapping) and item.get("only_if_used")
    }
    if not optional:
        return
    # A secondary's routes may be yet to come, by pfSense's sync.
    primary = plan.draft.snapshot.primary
    users = certificate_users(plan.draft) | (certificate_users(primary) if primary else {})

    def is_unused(entry: Entry) -> bool:
        marker = entry.marker
        is_optional = marker and marker.is_of(request.owner) and (marker.scope, entry.key) in optional
        return bool(is_optional) and entry.key not in users

    plan.draft.put(CERTIFICATES, [entry.stored for entry in kind.storage.load(plan.draft) if not is_unused(entry)])
    plan.changes = [change for change in plan.changes if change.kind is not kind or not is_unused(change.entry)]
    saved = filter(is_unused, kind.storage.load(plan.draft.original()))
    plan.changes += [Change(kind, old.marker.scope, old, None) for old in saved if old.marker]


def _tidy(kind: Kind, plan: Plan, request: Request) -> None:
    _drop_unused(kind, plan, request)
    draft = plan.draft
    if marked_by_name(draft.original()) and not marked_by_name(draft) and draft.has(RENEWAL):
        draft.put(RENEWAL, None)
        plan.settings.append("removed the note of renewals from HAProxy's settings")
        if draft.status("haproxy").installed:
            plan.services.add("haproxy")


def _brief(values: Values) -> str:
    names = values.get("names", [])
    listed = first_few(names, 3)
    return f"for {listed or 'no DNS name'} until {values.get('ends', 'an unknown day')}"


CERTIFICATE_STORE = Service(
    name=SERVICE_NAME,
    title="Certificates",
    paths={CERTIFICATES: CERTIFICATE_FIELDS},
    agent="certificates/certificates.php",
    live_view=lambda draft: None,
    apply=lambda draft, owner: Apply("saved"),
    review=lambda draft, owner: [],
    sync_switch="hasync/synchronizecerts",
    details_in_file=details_in_file,
)

CERTIFICATE_ENTRIES = Kind(
    name="certificates",
    noun="certificate",
    service=CERTIFICATE_STORE,
    options=OPTIONS,
    storage=_Storage(),
    identity=_identity,
    brief=_brief,
    validator=_Validator,
    users=certificate_users,
    tidy=_tidy,
    is_optional=True,
)
