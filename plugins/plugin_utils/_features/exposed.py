# SPDX-License-Identifier: GPL-3.0-or-later
"""Ingresses and Gateway routes in one shape, so that DNS and the proxy treat both alike."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

from ...module_utils._fields import Field, Values
from ...module_utils._values import BOOL, WORDS, choice, list_of, parse_list
from .._kube import records
from .._kube.records import GatewayRoute, Ingress, Record
from .._kube.source import Selection
from .run import NAMES, PATTERN, TEXTS, Run, Skips


def selection_fields(*sources: str) -> list[Field]:
    """The variables by which a feature chooses its objects."""
    return [
        Field("sources", list_of(choice(*sources)), default=list(sources)),
        Field("default_enabled", BOOL, default=True),
        Field("namespaces", NAMES, default=[]),
        Field("classes", TEXTS, default=[]),
        Field("label_selector", WORDS, default=""),
        Field("field_selector", WORDS, default=""),
        Field("allowed_hosts", PATTERN, default=""),
    ]


@dataclass
class Target:
    """Where a host is served. `annotations` are those of the object that has the addresses."""

    addresses: list[str]
    hostnames: list[str]
    annotations: dict[str, str]
    # For a Gateway's listener: the names that it accepts.
    listener_hostname: str = ""


@dataclass
class Exposed:
    record: Record
    targets: list[Target]
    hosts: dict[str, list[Target]] = field(default_factory=dict)
    # The (host, path, path type) of each rule; the host may be "". `**.zone` stands for any number of labels.
    rules: list[tuple[str, str, str]] = field(default_factory=list)
    has_default_backend: bool = False


def selection(settings: Values, prefix: str = "") -> Selection:
    selectors = settings[f"{prefix}label_selector"], settings[f"{prefix}field_selector"]
    return Selection(tuple(settings["namespaces"]), *selectors)


def exposed(run: Run, settings: Values, switch: str, skips: Skips) -> Iterator[Exposed]:
    """The objects that a feature may publish. `switch` is the annotation that turns one on or off."""
    classes = settings["classes"]

    def wanted(record: Record) -> bool:
        return skips.sound(record) and skips.enabled(record, switch, settings["default_enabled"])

    if "ingresses" in settings["sources"]:
        for ingress in filter(wanted, records.ingresses(run.cluster, selection(settings))):
            if classes and ingress["ingress_class"] not in classes:
                skips.add(ingress, "ignored", f"its class is not one of {', '.join(classes)}")
            else:
                yield _from_ingress(ingress)
    if "gateway_routes" in settings["sources"]:
        for route in filter(wanted, records.gateway_routes(run.cluster, selection(settings))):
            found = _from_route(route, classes, skips)
            if found.targets:
                yield found


def _from_ingress(ingress: Ingress) -> Exposed:
    targets = [Target(ingress["addresses"], ingress["hostnames"], ingress["annotations"])]
    found = Exposed(ingress, targets, dict.fromkeys(ingress["hosts"], targets), [], ingress["default_backend"])
    for rule in ingress["rules"]:
        paths = [(path["path"] or "/", path["path_type"]) for path in rule["paths"]]
        # Only the ingress controller knows what any other kind of path means, so it gets the whole host.
        for path, path_type in paths or [("", "")]:
            found.rules.append(
                (rule["host"], *((path, path_type) if path_type in ("Prefix", "Exact") else ("/", "Prefix")))
            )
    return found


def _from_route(route: GatewayRoute, classes: list[str], skips: Skips) -> Exposed:
    found = Exposed(route, [])
    attachments = [one for one in route["attachments"] if not classes or one["gateway_class"] in classes]
    for attachment in attachments:
        target = Target(
            attachment["addresses"],
            attachment["hostnames"],
            attachment["gateway_annotations"],
            attachment["listener_hostname"],
        )
        found.targets.append(target)
        for host in attachment["hosts"]:
            found.hosts.setdefault(host, []).append(target)
    found.rules = [(host.replace("*", "**"), "/", "Prefix") for host in found.hosts]
    if not all(attachment["hosts"] for attachment in attachments):
        found.rules.append(("", "/", "Prefix"))
    if route["pending"] or route["refused"]:
        # By name too, so that a host that is moving here from an Ingress stays in the meantime.
        for host in _awaited_hosts(route) or [""]:
            skips.add(route, "pending" if route["pending"] else "invalid", route["pending"] or route["refused"], host)
    elif not attachments:
        skips.add(route, "ignored", "it is not attached to a Gateway" + (" of a chosen class" if classes else ""))
    return found


def _awaited_hosts(route: GatewayRoute) -> list[str]:
    annotated = [
        name.lower().removesuffix(".")
        for key, value in route["annotations"].items()
        if key.endswith("/hostname")
        for name in parse_list(value)
    ]
    return sorted({*route["requested_hosts"], *annotated} - set(route["hosts"]))
