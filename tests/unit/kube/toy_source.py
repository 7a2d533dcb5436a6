"""A source that the collection does not have: one kind in two API groups, served at a Service's address."""

from ansible_collections.pfkube.edge.plugins.plugin_utils._kube.kinds import SERVICE, ApiKind
from ansible_collections.pfkube.edge.plugins.plugin_utils._kube.place import Place
from ansible_collections.pfkube.edge.plugins.plugin_utils._kube.selection import Selection
from ansible_collections.pfkube.edge.plugins.plugin_utils._kube.sources.record import common
from ansible_collections.pfkube.edge.plugins.plugin_utils._kube.sources.service import services
from ansible_collections.pfkube.edge.plugins.plugin_utils._kube.sources.source import Source

KINDS = (ApiKind("Kite", "kites", "example.com", None), ApiKind("Kite", "kites", "old.example.com", None))


def kites(reader, selection):
    addresses = [address for service in services(reader, Selection()) for address in service["addresses"]]
    return [_record(kind, Place(raw), addresses) for kind in KINDS for raw in reader.select(kind, selection)]


def _record(kind, root, addresses):
    spec = root["spec"]
    return {**common(kind, root), "host": spec["host"].host(), "colour": spec["colour"].text(), "addresses": addresses}


KITES = Source(
    name="kites",
    lookup="kite_hosts",
    title="Kites",
    read=kites,
    kinds=KINDS,
    related_kinds=(SERVICE,),
    on_by_default=False,
    used_part=lambda kite: {**kite, "colour": None},
)
