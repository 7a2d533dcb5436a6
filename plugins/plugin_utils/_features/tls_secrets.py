# SPDX-License-Identifier: GPL-3.0-or-later
"""Which TLS Secret serves which host, and the certificates that follow from that."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

from ...module_utils._pfsense.haproxy.host_holders import NO_SECRET
from ...module_utils._schema.errors import EdgeError, Refusal
from ...module_utils._schema.fields import Values
from .._kube.names import is_dns_name, is_namespace
from .._kube.pausing import PAUSED, is_paused
from .._kube.secrets import SecretReference, TlsSecret, reference_to
from .controllers import Controllers
from .exposed import Exposed, exposed, is_ingress, is_traefik_route, routing_selections
from .feature import Needs, ReadSecrets, Records
from .skips import Skips
from .wishes import SWITCH

_NEED = "tls_secrets"
_Key = tuple[str, str, str]


def uses_secrets(settings: Values) -> bool:
    return bool(settings["secret_namespaces"] or settings["secrets"])


def _key(reference: SecretReference) -> _Key:
    return reference["namespace"], reference["name"], reference["borrower"]


def _source(reference: SecretReference) -> str:
    return f"Secret/{reference['namespace']}/{reference['name']}"


def _named(item: Exposed) -> Iterator[tuple[list[str], SecretReference]]:
    """Each Secret that the object names, with the hosts that it is for. No hosts stand for all."""
    record, namespace = item.record, item.record["namespace"]
    if is_ingress(record):
        yield from ((one["hosts"], reference_to(namespace, one["secret"])) for one in record["tls"] if one["secret"])
    elif is_traefik_route(record):
        if record["tls_secret"] and not record["tls_passthrough"]:
            yield [], reference_to(namespace, record["tls_secret"])
    else:
        for attachment in item.attachments:
            yield from ((attachment["hosts"], one) for one in attachment["tls_secrets"] if attachment["hosts"])


def _unpaused(record: Values) -> Values:
    return (
        {**record, "annotations": {**record["annotations"], PAUSED: ""}} if is_paused(record["annotations"]) else record
    )


def _of_objects(records: Records, settings: Values) -> dict[str, list[tuple[list[str], SecretReference]]]:
    """A paused object counts too, so that its certificate is still renewed."""
    routing = {source: list(map(_unpaused, records[source])) for source in routing_selections(settings)}
    chosen = exposed(routing, settings, SWITCH, Skips(), Controllers(settings).may_take)
    return {item.record["source"]: list(_named(item)) for item in chosen}


def _of_operator(settings: Values) -> list[SecretReference]:
    references = [reference_to(*written.split("/")) for written in settings["secrets"]]
    if faulty := [reference for reference in references if not _is_valid(reference)]:
        raise EdgeError(f"pfsense_ingress_secrets: {_source(faulty[0])} cannot be a Secret's name.", "Correct it.")
    return references


def secret_needs(records: Records, settings: Values) -> Needs:
    if not uses_secrets(settings) or _NEED in records:
        return {}
    named = (reference for found in _of_objects(records, settings).values() for _hosts, reference in found)
    allowed = [one for one in named if one["namespace"] in settings["secret_namespaces"] and _is_valid(one)]
    return {_NEED: ReadSecrets(tuple({_key(one): one for one in (*_of_operator(settings), *allowed)}.values()))}


def _is_valid(reference: SecretReference) -> bool:
    return is_namespace(reference["namespace"]) and is_dns_name(reference["name"])


def _covers(secret: TlsSecret, host: str) -> bool | None:
    """None if there is no certificate to tell by."""
    from ...module_utils._pfsense.certificates.pem import read_chain

    with suppress(Refusal):
        return read_chain(secret["certificate"]).covers(host)
    return None


class Secrets:
    """`entries` has the certificates that have been asked for, so it comes last."""

    def __init__(self, records: Records, settings: Values, skips: Skips) -> None:
        self._settings, self._skips = settings, skips
        self._read: dict[_Key, TlsSecret] = {_key(secret): secret for secret in records[_NEED]}
        self._named = _of_objects(records, settings)
        self._entries: dict[str, Values] = {}
        self._said: set[tuple[str, str, str]] = set()

    def for_route(self, source: str, route_host: str) -> str:
        """The `secret` of this object's route."""
        host = route_host.replace("**", "*")
        covering = {host, f"*.{host.partition('.')[2]}"}
        named = (one for hosts, one in self._named.get(source, ()) if not hosts or not covering.isdisjoint(hosts))
        secrets = list(filter(None, (self._allowed(reference, source) for reference in named)))
        if not secrets:
            return NO_SECRET
        secret = min(secrets, key=lambda one: (True, None, False).index(_covers(one, host)))
        if _covers(secret, host) is False:
            reason = f"its certificate does not cover this host of {source}; have it issued for that name too"
            self._say(secret, "pending", reason, host)
        return self._ask_for(secret, [host])

    def of_operator(self) -> dict[str, str]:
        """By source, the name of each certificate that is for all hosts."""
        secrets = [self._read[_key(reference)] for reference in _of_operator(self._settings)]
        return {_source(secret): self._ask_for(secret, []) for secret in secrets}

    def entries(self) -> list[Values]:
        for source in [skip["source"] for skip in self._skips if skip["cause"] == "paused"]:
            for hosts, reference in self._named.get(source, ()):
                if secret := self._allowed(reference, source):
                    self._ask_for(secret, hosts)
        return list(self._entries.values())

    def _allowed(self, reference: SecretReference, source: str) -> TlsSecret | None:
        if not _is_valid(reference):
            self._skips.note(source, "ignored", "one of its TLS Secrets has no valid name; correct that")
            return None
        if reference["namespace"] not in self._settings["secret_namespaces"]:
            if f"{reference['namespace']}/{reference['name']}" not in self._settings["secrets"]:
                self._say(reference, "ignored", "its namespace is not in pfsense_ingress_secret_namespaces")
            return None
        secret = self._read[_key(reference)]
        if secret["cause"] == "denied":
            self._say(secret, "denied", secret["problem"], secret["borrower"])
            return None
        return secret

    def _ask_for(self, secret: TlsSecret, hosts: list[str]) -> str:
        # A namespace and a Secret have no '_' in their names.
        name = f"{self._settings['owner']}_{secret['namespace']}_{secret['name']}"
        if secret["problem"]:
            self._say(secret, secret["cause"], secret["problem"])
            return name
        pair = {"certificate": secret["certificate"], "private_key": secret["private_key"]}
        entry = {"name": name, **pair, "hosts_to_keep": [], "only_if_used": True, "source": _source(secret)}
        self._entries.setdefault(name, entry)["hosts_to_keep"] += hosts
        return name

    def _say(self, reference: SecretReference, cause: str, reason: str, host: str = "") -> None:
        if (said := (_source(reference), reason, host)) not in self._said:
            self._said.add(said)
            self._skips.note(_source(reference), cause, reason, host)
