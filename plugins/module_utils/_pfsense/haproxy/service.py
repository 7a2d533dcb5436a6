# SPDX-License-Identifier: GPL-3.0-or-later
"""The HAProxy package as a whole: what it acts on, what is amiss, and how a change is applied."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from functools import partial
from typing import Any

from ..._model.kind import Apply, Service, StepContext, TransactionStep
from ..._model.request import TransactionPart
from ..._schema.draft import Draft
from ..._schema.errors import Aborted, Refusal
from ..._schema.fields import Field, Table, Values
from ..._schema.tree import Tree, from_base64, rows, text
from ..._schema.values import BOOL, NAME, list_of
from ..network.nat_detours import NAT_PATHS
from ..network.own_ports import OWN_PORT_PATHS
from ..network.system import CERTIFICATES
from .layout import (
    BACKENDS,
    ENABLE,
    FRONTEND_SLOT,
    FRONTENDS,
    RENEWAL,
    SECTION,
    SERVICE_SWITCH,
    SYNC_SWITCH,
    TERMINATE,
    Layout,
    backends_of,
    is_active,
    is_shared,
    is_transparent,
    routing_parent,
)
from .reach import out_of_reach
from .served_certificates import endings, served_certificates
from .table_frontends import tables


def _used_backends(draft: Draft) -> set[str]:
    return {name for tree in draft.rows(FRONTENDS) if is_active(tree) for name in backends_of(tree)}


def _live_view(draft: Draft) -> object:
    def without_notes(tree: Tree, *keys: str) -> Tree:
        return {key: value for key, value in tree.items() if key not in keys and value}

    used = _used_backends(draft)
    frontends = [
        without_notes(tree, "desc", "advanced" if is_shared(tree) else "")
        for tree in draft.rows(FRONTENDS)
        if is_active(tree)
    ]
    backends = [
        (
            without_notes(tree, "advanced_backend"),
            re.sub(r"(?m)^\s*#.*", "", from_base64(text(tree, "advanced_backend"))),
        )
        for tree in draft.rows(BACKENDS)
        if text(tree, "name") in used
    ]
    certificates = {text(tree, "refid"): text(tree, "crt") for tree in served_certificates(draft)}
    return draft.has(ENABLE) and (frontends, backends, certificates)


def _written(draft: Draft, path: str) -> set[str]:
    saved = {id(tree) for tree in draft.original().rows(path)}
    return {text(tree, "name") for tree in draft.rows(path) if id(tree) not in saved}


def _written_certificates(draft: Draft) -> dict[str, str]:
    """By id, their names."""
    saved = {id(tree) for tree in draft.original().rows(CERTIFICATES)}
    return {text(tree, "refid"): text(tree, "descr") for tree in draft.rows(CERTIFICATES) if id(tree) not in saved}


def _transparent_backend(draft: Draft) -> str:
    """While there is one, used or not, each reload of HAProxy reloads the filter. So does one that undoes a change."""
    trees = [tree for config in (draft, draft.original()) if config.has(ENABLE) for tree in config.rows(BACKENDS)]
    return next((text(tree, "name") for tree in trees if is_transparent(tree)), "")


def _guard_filter_reload(draft: Draft) -> None:
    status = draft.status("haproxy")
    if status.unapplied_rules and status.state != "standby" and (backend := _transparent_backend(draft)):
        raise Aborted(
            "The firewall's rules, NAT, aliases or shaper have changes that were saved in the GUI and not applied, and "
            f"they would go live with this run: the backend {backend} is transparent, so pfSense reloads the filter "
            "with HAProxy. Apply them in the GUI, or set pfsense_allow_unapplied_edits=true (module option "
            "allow_unapplied_edits)."
        )


def _apply(draft: Draft, owner: str) -> Apply:
    # pfSense renders only the backends that are in use, so the agent must be told to check the others.
    job = {
        "unused_backends": sorted(_written(draft, BACKENDS) - _used_backends(draft)),
        "written_backends": sorted(_written(draft, BACKENDS)),
        "written_frontends": sorted(_written(draft, FRONTENDS)),
        "written_certificates": _written_certificates(draft),
        "transparent": bool(_transparent_backend(draft)),
    }
    state = draft.status("haproxy").state
    if state == "standby" or not draft.has(ENABLE):
        return Apply("saved only, as it does not run here", job)
    if state != "running":
        return Apply("started", job)
    reload = Apply("reloaded softly", job, is_reload=True)
    if draft.has(TERMINATE):
        option = "'Force immediate stop of old process on reload'"
        reload = Apply(
            "reloaded", job, f"This reload of HAProxy cuts its connections, because {option} is set.", is_reload=True
        )
    # Only the firewall knows what pfSense renders and what the process has loaded, so its check has the last word.
    job = {**job, "tables": tables(draft, of_all=bool(draft.status("haproxy").drift))}
    return Apply("updated while running", job, otherwise=reload)


def _review(draft: Draft, owner: str) -> list[str]:
    return [*_half_disabled(draft, owner), *_not_running(draft)]


def _half_disabled(draft: Draft, owner: str) -> Iterator[str]:
    frontends = draft.rows(FRONTENDS)
    parents = {text(tree, "primary_frontend") for tree in frontends if is_shared(tree) and is_active(tree)}
    found_disabled = {text(tree, "name") for tree in draft.original().rows(FRONTENDS) if not is_active(tree)}
    for tree in frontends:
        name, marker = text(tree, "name"), FRONTEND_SLOT.marker(tree)
        if name not in parents or is_active(tree) or not marker or not marker.is_of(owner):
            continue
        if name not in found_disabled:
            raise Aborted(
                f"The frontend {name} cannot be disabled while shared frontends use it: pfSense would keep it "
                "listening, without TLS. Disable those first."
            )
        yield f"The frontend {name} is disabled, and its active shared frontends keep it listening. Disable them too."


def _not_running(draft: Draft) -> list[str]:
    if not draft.has(ENABLE):
        return [
            "HAProxy is disabled, so its entries are saved and not served. Enable it under Services > HAProxy, or set "
            "pfsense_haproxy_enable=true."
        ]
    if draft.status("haproxy").state == "stopped":
        return ["HAProxy is enabled and was found stopped. A change starts it; so does Status > Services."]
    return []


def _count_lines(stored: Any) -> Counter[str]:
    """The lines of haproxy.cfg that are not one to a field. A transparent backend is written once for each family."""
    found: Counter[str] = Counter()
    copies = 2 if any(is_transparent(entry) for entry in rows(stored)) else 1
    for entry in rows(stored):
        if "ha_servers" in entry or "advanced_backend" in entry:
            raw = from_base64(text(entry, "advanced_backend"))
            found["repeats"] += copies * len(text(entry, "advanced")) * len(rows(entry, "ha_servers/item"))
        else:
            # That of a shared frontend is not rendered.
            raw = "" if is_shared(entry) else from_base64(text(entry, "advanced"))
        found["lines"] += copies * raw.count("\n")
    return found


HAPROXY = Service(
    name="haproxy",
    title="HAProxy",
    paths=dict.fromkeys((FRONTENDS, BACKENDS, ENABLE, TERMINATE, SERVICE_SWITCH, RENEWAL)),
    agent="haproxy/haproxy.php",
    live_view=_live_view,
    apply=_apply,
    review=_review,
    remarks=lambda draft, owner: [*endings(draft, owner), *out_of_reach(draft, owner)],
    follows=(CERTIFICATES,),
    reload_option="haproxy_always_reload",
    package="haproxy",
    section=SECTION,
    reads={**OWN_PORT_PATHS, **NAT_PATHS},
    sync_switch=SYNC_SWITCH,
    guard_other_edits=_guard_filter_reload,
    footprint={FRONTENDS: _count_lines, BACKENDS: _count_lines},
)


def _enable(draft: Draft, values: Values, context: StepContext) -> list[str]:
    if not values.get("enable") or draft.has(ENABLE):
        return []
    draft.put(ENABLE, "")
    # The GUI sets this to "off" to hide a disabled HAProxy from the list of services.
    if draft.text(SERVICE_SWITCH) == "off":
        draft.put(SERVICE_SWITCH, "on")
    return ["enabled HAProxy"]


def is_enabled_by(part: TransactionPart) -> bool:
    return any(step is HAPROXY_SETTINGS and values.get("enable") for step, values in part.steps)


def _require(draft: Draft, values: Values, context: StepContext) -> list[str]:
    layout = Layout(draft)
    for option, require in (("frontends", partial(routing_parent, layout)), ("backends", layout.require_backend)):
        for name in values.get(option, []):
            try:
                require(name)
            except Refusal as error:
                raise Aborted(f"A default for the routes cannot be used: {error}.", concerns=[name]) from None
    return []


HAPROXY_SETTINGS = TransactionStep("haproxy_settings", HAPROXY, Table(Field("enable", BOOL)), _enable)
HAPROXY_REQUIRES = TransactionStep(
    "haproxy_requires",
    HAPROXY,
    Table(Field("frontends", list_of(NAME)), Field("backends", list_of(NAME))),
    _require,
    after_entries=True,
)
