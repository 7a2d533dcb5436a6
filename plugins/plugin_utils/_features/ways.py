# SPDX-License-Identifier: GPL-3.0-or-later
"""The ways from HAProxy to a controller. pfSense runs a backend in one mode, so each way is a backend."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum

from ...module_utils._pfsense.haproxy.routes import is_challenge
from ...module_utils._schema.values import is_unroutable
from .._kube.sources.gateway import Attachment
from .controllers import Controller
from .rules import Rule
from .service_backends import unique_name


class Mode(Enum):
    """The value ends the name of a backend."""

    PLAIN = "plain"
    ENCRYPTED = "encrypted"
    # To a Gateway's HTTPS listener. A client that came without TLS is redirected.
    HTTPS_ONLY = "https"
    PASSTHROUGH = "tls"


@dataclass(frozen=True)
class Way:
    controller: Controller
    mode: Mode
    http2: bool = False
    # For a way to a Gateway's own address: its namespace/name, and the listener's port.
    gateway: str = ""
    port: int = 0
    addresses: Sequence[str] = field(default=(), compare=False)

    @property
    def backend(self) -> str:
        controller = self.controller
        if self.gateway:
            words = [f"{controller.backend}-gw", unique_name(*self.gateway.split("/"), str(self.port)), self.mode.value]
        elif self.mode is Mode.PASSTHROUGH:
            return controller.tls_backend
        else:
            words = [] if self.mode is _usual_mode(controller) else [self.mode.value]
            words.insert(0, controller.backend[:180] if words or self.http2 else controller.backend)
        return "-".join([*words, "h2"] if self.http2 else words)


def _usual_mode(controller: Controller) -> Mode:
    return Mode.ENCRYPTED if controller.tls else Mode.PLAIN


def usual_ways(controller: Controller) -> list[Way]:
    """Those that a controller has whatever its routes."""
    if controller.by_gateway or not controller.makes_backends:
        return []
    ways = [Way(controller, _usual_mode(controller)), Way(controller, Mode.PASSTHROUGH)]
    return list({way.backend: way for way in ways if way.backend}.values())


def backend_patterns(controller: Controller) -> list[str]:
    """The name of each backend that a route of this controller could have. A final * stands for any text."""
    if controller.by_gateway:
        return [f"{controller.backend}-gw-*"]
    modes = Mode if controller.makes_backends else ()
    names = (Way(controller, mode, http2).backend for mode in modes for http2 in (False, True))
    return list(dict.fromkeys(filter(None, [controller.backend, controller.tls_backend, *names])))


def reachable(attachment: Attachment) -> list[str]:
    return [address for address in attachment["addresses"] if not is_unroutable(address)]


def ways_of(controller: Controller, rule: Rule, attachments: list[Attachment]) -> tuple[Way | None, Way | None]:
    """The rule's way from a frontend of type http, and from one of type https."""
    if not controller.by_gateway:
        passthrough = Way(controller, Mode.PASSTHROUGH) if controller.tls_backend else None
        is_for_both = controller.backend == controller.tls_backend
        return passthrough if is_for_both else Way(controller, _mode(controller, rule)), passthrough
    host = rule.host.replace("**", "*")
    serving = [one for one in attachments if host in (one["hosts"] or ["*"])]
    mode = _mode(controller, rule)
    direct = next(_to_listeners(controller, mode, serving, "HTTP" if mode is Mode.PLAIN else "HTTPS"), None)
    return direct, next(_to_listeners(controller, Mode.PASSTHROUGH, serving, "HTTPS", "TLS"), None)


def _mode(controller: Controller, rule: Rule) -> Mode:
    protocols = rule.conditions.get("protocols")
    if protocols == ["HTTPS"] and (controller.by_gateway or (controller.name and controller.tls is not False)):
        return Mode.HTTPS_ONLY
    # The certificate that a challenge is for does not exist yet, so it could not be verified.
    return Mode.PLAIN if protocols == ["HTTP"] or is_challenge(rule.path.text) else _usual_mode(controller)


def _to_listeners(controller: Controller, mode: Mode, attachments: list[Attachment], *protocols: str) -> Iterator[Way]:
    way = Way(controller, mode)
    for one in sorted(attachments, key=lambda one: (one["gateway"], one["port"] not in (80, 443), one["port"])):
        if one["protocol"] in protocols:
            yield replace(way, gateway=one["gateway"], port=one["port"], addresses=reachable(one))
