# SPDX-License-Identifier: GPL-3.0-or-later
"""What a LoadBalancer Service asks of the firewall, and the names of the entries that serve it."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

from ..._model.kind import namespace_of
from ..._model.marker import Marker, digest
from ..._schema.fields import Field, Table, Values, list_of_rows
from ..._schema.values import ADDRESSES, BOOL, MAPPING, NETWORKS, PORT, WORDS, choice, list_of, matching, number

_PORT = Table(
    Field("protocol", choice("tcp", "udp"), default="tcp"),
    Field("port", PORT, needed=True),
    Field("node_port", PORT, needed=True),
    Field("mode", choice("proxy", "forward"), default="forward"),
)
_WISH = Table(
    Field("source", matching(r"Service/[a-z0-9-]+/[a-z0-9.-]+", "Service/namespace/name"), needed=True),
    Field("ports", list_of_rows(_PORT), needed=True),
    Field("versions", list_of(number(4, 6)), default=[4]),
    Field("needs_all_versions", BOOL),
    Field("pool", WORDS),
    Field("addresses", ADDRESSES),
    Field("share", WORDS),
    Field("source_ranges", NETWORKS),
    Field("affinity", BOOL),
    Field("local", BOOL),
    Field("local_nodes", list_of(WORDS)),
    Field("backend", MAPPING),
    Field("shown", ADDRESSES),
    Field("shown_wrongly", BOOL),
)


class Port(NamedTuple):
    protocol: str
    port: int
    node_port: int
    mode: str


@dataclass(frozen=True)
class Wish:
    source: str
    ports: tuple[Port, ...]
    # The IP versions, the Service's first one first.
    versions: tuple[int, ...]
    needs_all_versions: bool = False
    pool: str = ""
    addresses: tuple[str, ...] = ()
    share: str = ""
    source_ranges: tuple[str, ...] = ()
    affinity: bool = False
    # Whether only the nodes with one of its pods may get its traffic, and which those are.
    local: bool = False
    local_nodes: tuple[str, ...] = ()
    # Further options of its proxies' backends.
    backend: Values | None = None
    # The addresses in its status.
    shown: tuple[str, ...] = ()
    # Whether its status has more than addresses, or has nodes take the traffic for them.
    shown_wrongly: bool = False

    @property
    def group(self) -> str:
        """Services with the same one can be on one address."""
        return f"{namespace_of(self.source)} {self.share}" if self.share else self.source


def read_wish(item: Any) -> Wish:
    values = _WISH.complete(_WISH.parse(item))
    values["ports"] = [Port(**_PORT.complete(port)) for port in values["ports"]]
    frozen: Values = {name: tuple(value) if isinstance(value, list) else value for name, value in values.items()}
    return Wish(**frozen)


@lru_cache(maxsize=4096)
def stem(owner: str, source: str) -> str:
    """How the names of a Service's frontends, backends, forwards and rules start."""
    return "-".join(["lb", *(part[:20] for part in source.split("/")[1:]), digest(owner, source)])


def entry_name(owner: str, source: str, port: Port, version: int = 0) -> str:
    """A proxy serves all families at once. A forward or a rule has a version."""
    return f"{stem(owner, source)}-{port.protocol}{port.port}" + (f"-v{version}" if version else "")


def alias_name(owner: str, source: str, use: str) -> str:
    return f"k8s_{digest(owner, source, length=10)}_{use}"


def is_pooled(name: str, marker: Marker | None) -> bool:
    return marker is not None and name.startswith("lb-") and name.startswith(stem(marker.owner, marker.source))
