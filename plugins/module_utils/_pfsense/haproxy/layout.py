# SPDX-License-Identifier: GPL-3.0-or-later
"""Where the HAProxy package keeps its frontends and backends, and who uses what.

Its names mislead: frontends are stored in `ha_backends`, and backends in `ha_pools`.
"""

from __future__ import annotations

from collections.abc import Iterator

from ..._model.storage import text_slot
from ..._schema.draft import Draft
from ..._schema.errors import Refusal
from ..._schema.fields import create_or_choose
from ..._schema.tree import Tree, rows, text

SECTION = "installedpackages/haproxy"
FRONTENDS, BACKENDS = f"{SECTION}/ha_backends/item", f"{SECTION}/ha_pools/item"
SYNC_SWITCH, RENEWAL = f"{SECTION}/enablesync", f"{SECTION}/ha_backends/pfkube_renewal"
ENABLE, TERMINATE, SERVICE_SWITCH = f"{SECTION}/enable", f"{SECTION}/terminate_on_reload", f"{SECTION}/config/0/enable"
FRONTEND_SLOT = text_slot("desc")
# For a line that ends TLS. Before version 2.8, HAProxy offers no HTTP/2 without it.
ALPN = "alpn h2,http/1.1"
# Refuses a name that has no certificate, in place of serving the first one.
STRICT_SNI = "strict-sni"


def is_transparent(backend: Tree) -> bool:
    return backend.get("transparent_clientip") == "yes"


def is_shared(frontend: Tree) -> bool:
    return frontend.get("secondary") == "yes"


def is_active(frontend: Tree) -> bool:
    return frontend.get("status") == "active"


def parent_of(frontend: Tree) -> str:
    """For a primary frontend, its own name."""
    return text(frontend, "primary_frontend" if is_shared(frontend) else "name")


def ends_tls(frontend: Tree) -> bool:
    return any(row.get("extaddr_ssl") == "yes" for row in rows(frontend, "a_extaddr/item"))


def hosts_routed_by(frontend: Tree) -> list[str]:
    """The hosts that a hand-made rule sends somewhere whole, as far as its plain host ACLs show."""
    alone = {
        text(row, "acl").strip() for row in rows(frontend, "a_actionitems/item") if row.get("action") == "use_backend"
    }
    return [
        host
        for acl in rows(frontend, "ha_acls/item")
        if acl.get("expression") in ("host_matches", "ssl_sni_matches")
        and text(acl, "name") in alone
        and not acl.get("not")
        for host in text(acl, "value").lower().split()
    ]


def backends_of(frontend: Tree) -> Iterator[str]:
    """The backends that this frontend makes pfSense render."""
    actions = (row for row in rows(frontend, "a_actionitems/item") if row.get("action") == "use_backend")
    yield from filter(
        None, [text(frontend, "backend_serverpool"), *(text(row, "use_backendbackend") for row in actions)]
    )


class Layout:
    """Frontends and backends by name, and the mode in which each backend is used."""

    def __init__(self, draft: Draft) -> None:
        self.frontends = {text(tree, "name"): tree for tree in draft.rows(FRONTENDS)}
        self.backends = {text(tree, "name") for tree in draft.rows(BACKENDS)}
        self.transparent = {text(tree, "name") for tree in draft.rows(BACKENDS) if is_transparent(tree)}
        self._users: dict[str, tuple[bool, str]] = {}

    def parent(self, name: str) -> Tree:
        if name not in self.frontends:
            parents = [known for known, tree in self.frontends.items() if not is_shared(tree)]
            raise Refusal(f"HAProxy has no frontend {name}; {create_or_choose(name, parents)}")
        if is_shared(self.frontends[name]):
            raise Refusal(f"the frontend {name} is itself a shared one; use its parent")
        return self.frontends[name]

    def require_backend(self, name: str, primary: Tree | None = None) -> None:
        if name not in self.backends:
            raise Refusal(f"HAProxy has no backend {name}; {create_or_choose(name, self.backends)}")
        if primary and name in self._users and self._users[name][0] != (primary.get("type") == "http"):
            raise Refusal(
                f"the backend {name} already serves the frontend {self._users[name][1]}, and a backend is either HTTP "
                "or TCP; use a second backend"
            )

    def note_use(self, backend: str, primary: Tree) -> None:
        self._users.setdefault(backend, (primary.get("type") == "http", text(primary, "name")))

    def note_frontend(self, frontend: Tree) -> None:
        primary = self.frontends.get(text(frontend, "primary_frontend")) if is_shared(frontend) else frontend
        if primary and is_active(frontend):
            for backend in backends_of(frontend):
                self.note_use(backend, primary)


def routing_parent(layout: Layout, name: str) -> Tree:
    parent = layout.parent(name)
    if parent.get("type") not in ("http", "https"):
        raise Refusal(f"the frontend {name} has type tcp, which sees no host name; use one of type http or https")
    return parent
