# SPDX-License-Identifier: GPL-3.0-or-later
"""The settings of kubernetes-pfsense-controller (kpc) as this collection's variables."""

from __future__ import annotations

import re
import warnings
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from ...module_utils._model.marker import OWNER
from ...module_utils._schema.errors import EdgeError
from ...module_utils._schema.tree import dig, rows
from ...module_utils._schema.values import parse_list, shown
from .._kube.documents import parse
from .installation import HELM_ADVICE, NAMESPACE

_DNS_INGRESSES, _DNS_SERVICES, _DNS_PROXY = (
    f"pfsense-dns-{end}" for end in ("ingresses", "services", "haproxy-ingress-proxy")
)
_CLOSING = {"(": ")", "[": "]", "{": "}", "<": ">"}
# By plugin: the settings that only change their name.
_RENAMED = {
    "metallb": {"nodeLabelSelector": "bgp_label_selector", "nodeFieldSelector": "bgp_field_selector"},
    "haproxy-declarative": {},
    "haproxy-ingress-proxy": {
        "ingressLabelSelector": "ingress_label_selector",
        "ingressFieldSelector": "ingress_field_selector",
        "defaultBackend": "ingress_backend",
    },
    # These are what its code reads, though its README gives the names of the proxy's.
    _DNS_INGRESSES: {"serviceLabelSelector": "dns_label_selector", "serviceFieldSelector": "dns_field_selector"},
    _DNS_SERVICES: {
        "serviceLabelSelector": "dns_service_label_selector",
        "serviceFieldSelector": "dns_service_field_selector",
    },
    _DNS_PROXY: {},
}
_DEFAULT_SWITCHES = {"haproxy-ingress-proxy": "ingress_default_enabled", _DNS_INGRESSES: "dns_default_enabled"}


def convert(given: Any) -> dict[str, Any]:
    return _Conversion(given).result()


class _NotItsConfig(EdgeError):
    pass


class _Conversion:
    """Each setting is taken out of its plugin as it is used, so whatever is left has no equivalent."""

    def __init__(self, given: Any) -> None:
        self.variables: dict[str, Any] = {}
        self.notes: list[str] = []
        self.config = dict(self._find_config(given))
        plugins = self.config.pop("plugins") or {}
        self.plugins = {
            name: {
                key: value
                for key, value in settings.items()
                if key == "defaultEnabled" or (key != "enabled" and value not in (None, ""))
            }
            for name, settings in plugins.items()
            if isinstance(settings, Mapping) and _true_in_php(settings.get("enabled"))
        }

    def _find_config(self, given: Any) -> Mapping[str, Any]:
        documents = parse(given, "kpc's config") if isinstance(given, str) else [given]
        for document in (item for found in documents for item in (found, *rows(found, "items"))):
            if not isinstance(document, Mapping):
                continue
            if isinstance(document.get("plugins"), Mapping):
                return document
            inner = dig(dict(document), "data/config") or document.get("config")
            with suppress(_NotItsConfig):
                config = self._find_config(inner)
                self._locate(document)
                return config
        raise _NotItsConfig("This is not kpc's config: it has no plugins. Give its ConfigMap, or its Helm values.")

    def _locate(self, document: Mapping[str, Any]) -> None:
        """From the ConfigMap, kpc's name. From Helm's values, the firewall."""
        metadata, firewall = document.get("metadata") or {}, document.get("pfsense") or {}
        if str(metadata.get("name", "")).endswith("-config"):
            self.variables["kpc_controller"] = f"{metadata.get('namespace') or NAMESPACE}/{metadata['name'][:-7]}"
            if not metadata.get("namespace"):
                self.notes.append("The ConfigMap names no namespace. Check the one in pfsense_kpc_controller.")
        self.variables.update({option: firewall[option] for option in ("url", "username") if firewall.get(option)})
        if str(firewall.get("insecure")).lower() == "true":
            self.variables["validate_certs"] = False
            self.notes.append("kpc did not verify the firewall's certificate. Prefer pfsense_ca_path to that.")

    def result(self) -> dict[str, Any]:
        controller_id = str(self.config.pop("controller-id", None) or "")
        if controller_id:
            self.variables["kpc_controller_id"] = controller_id
        if OWNER.fullmatch(controller_id):
            self.variables["owner"] = controller_id
        else:
            self.notes.append("controller-id cannot serve as the owner. Set pfsense_owner.")
        if "kpc_controller" not in self.variables:
            self.notes.append(
                "This does not say where kpc's store is. Unless kpc was installed from its own manifests, set "
                f"pfsense_kpc_controller. {HELM_ADVICE}"
            )
        if not _true_in_php(self.config.pop("enabled", None)):
            self.notes.append(
                "kpc was disabled as a whole, as enabled is missing or not true. These variables enable what its "
                "plugins say."
            )
        for name, settings in self.plugins.items():
            self.variables.update(
                {new: settings.pop(old) for old, new in _RENAMED.get(name, {}).items() if old in settings}
            )
        self._default_switches()
        self._bgp()
        self._haproxy()
        self._dns()
        self.notes += [f"{key} has no equivalent." for key in self.config]
        for name, settings in self.plugins.items():
            left = [f"{name}.{key}" for key in settings] if name in _RENAMED else [f"The plugin {name}"]
            self.notes += [f"{what} has no equivalent." for what in left]
        self.notes.append("The password is not carried over. Set pfsense_password or PFSENSE_PASSWORD.")
        return {
            "variables": {f"pfsense_{name}": value for name, value in sorted(self.variables.items())},
            "notes": self.notes,
        }

    def _default_switches(self) -> None:
        for plugin, variable in _DEFAULT_SWITCHES.items():
            if "defaultEnabled" not in self.plugins.get(plugin, {}):
                continue
            written = self.plugins[plugin].pop("defaultEnabled")
            self.variables[variable] = _true_in_php(written)
            if not isinstance(written, bool):
                said = "blank" if written in (None, "") else shown(written)
                taken = str(self.variables[variable]).lower()
                self.notes.append(
                    f"{plugin}.defaultEnabled is {said}, which kpc takes as {taken}. "
                    f"Check that pfsense_{variable}: {taken} is what you want."
                )

    def _bgp(self) -> None:
        if "metallb" not in self.plugins:
            return
        settings = self.plugins["metallb"]
        daemon = settings.pop("bgp-implementation", "")
        written = dig(settings.pop("options", {}), f"{daemon}/template")
        if daemon not in ("frr", "openbgp"):
            self.notes.append("metallb made no peers, as its bgp-implementation is not frr or openbgp. BGP stays off.")
            return
        # kpc stores whatever PHP takes as false as an empty field.
        fields = written.items() if isinstance(written, Mapping) else ()
        template = {key: value for key, value in fields if _true_in_php(value)}
        self.variables.update(bgp_enabled=True, bgp_kubespray_defaults=False)
        group = template.pop("peergroup", None) or template.pop("groupname", None)
        if group:
            self.variables["bgp_peer_group"] = group
        else:
            self.notes.append("kpc's peers were in no group, and ours need one. Set pfsense_bgp_peer_group.")
        for secret in ("password", "md5sigpass", "md5sigkey"):
            if template.pop(secret, None):
                self.notes.append(
                    f"The template's {secret} is not carried over. Set pfsense_bgp_password from a vault."
                )
        if template:
            self.variables["bgp_template"] = template

    def _haproxy(self) -> None:
        if "haproxy-declarative" in self.plugins:
            self.variables.update(services_enabled=True, services_sources=["declarations"])
            self.notes.append("Declarations count only in pfsense_services_trusted_namespaces, by default kube-system.")
        if "haproxy-ingress-proxy" in self.plugins:
            frontends = parse_list(self.plugins["haproxy-ingress-proxy"].pop("defaultFrontend", ""))
            self.variables.update(ingress_enabled=True, ingress_sources=["ingresses"], ingress_frontends=frontends)
            self._pattern("haproxy-ingress-proxy", "ingress_allowed_hosts")
            for setting, variable in (("defaultFrontend", "frontends"), ("defaultBackend", "backend")):
                if not self.variables.get(f"ingress_{variable}"):
                    self.notes.append(
                        f"With no {setting}, kpc routed only the Ingresses that name one. List those that they name "
                        f"in pfsense_ingress_allowed_{variable.removesuffix('s')}s."
                    )
            self.notes.append(
                "Annotations may choose only the default frontends and backend. List others in "
                "pfsense_ingress_allowed_frontends and _backends, and the namespaces that use "
                "frontendDefinitionTemplate in pfsense_ingress_trusted_namespaces."
            )

    def _dns(self) -> None:
        """No plugin looks at the settings of another, but that of aliases follows what the proxy routes."""
        enabled = [name for name in (_DNS_INGRESSES, _DNS_SERVICES, _DNS_PROXY) if name in self.plugins]
        resolvers = {name: self._resolvers(name) for name in enabled}
        frontends = self._alias_frontends()
        active = [name for name in enabled if resolvers[name] and (frontends or name != _DNS_PROXY)]
        self._pattern(_DNS_INGRESSES, "dns_allowed_hosts")
        if _DNS_SERVICES in enabled and "dns_allowed_hosts" in self.variables:
            self.variables["dns_service_allowed_hosts"] = ".*"
        self._pattern(_DNS_SERVICES, "dns_service_allowed_hosts")
        for kind in ("Label", "Field"):
            if selector := self.plugins.get(_DNS_INGRESSES, {}).pop(f"ingress{kind}Selector", None):
                self.notes.append(
                    f"kpc ignores {_DNS_INGRESSES}.ingress{kind}Selector, so it is not carried over. To publish only "
                    f"what it selects, set pfsense_dns_{kind.lower()}_selector to {shown(selector)}."
                )
        if _DNS_PROXY in active:
            self.variables.update(
                dns_frontends=frontends, dns_proxied_only=_DNS_INGRESSES not in active, dns_proxied_hosts=".*"
            )
            self._pattern(_DNS_PROXY, "dns_proxied_hosts")
        else:
            self.plugins.pop(_DNS_PROXY, None)
        if not active:
            return
        sources = {"services" if name == _DNS_SERVICES else "ingresses" for name in active}
        chosen = {resolvers[name] for name in active}
        resolver, *others = {one for found in chosen for one in found}
        self.variables.update(
            dns_enabled=True,
            dns_sources=sorted(sources),
            dns_external_dns=False,
            dns_resolver="both" if others else resolver,
        )
        if len(chosen) > 1:
            self.notes.append("The DNS plugins had different dnsBackends. All names now go to each of them.")
        elif others:
            self.notes.append(
                "kpc wrote to both resolvers. If the firewall runs only one, set pfsense_dns_resolver to that one."
            )

    def _resolvers(self, plugin: str) -> tuple[str, ...]:
        backends = self.plugins[plugin].pop("dnsBackends", {})
        found = tuple(one for one in ("unbound", "dnsmasq") if _true_in_php(dig(backends, f"{one}/enabled")))
        if not found:
            self.notes.append(f"{plugin} published nothing, as none of its dnsBackends is enabled. It stays off.")
        return found

    def _alias_frontends(self) -> list[dict[str, Any]]:
        if _DNS_PROXY not in self.plugins:
            return []
        mapped = self.plugins[_DNS_PROXY].pop("frontends", {})
        hostnames = {name: dig(mapped[name], "hostname") for name in mapped} if isinstance(mapped, Mapping) else {}
        frontends = [{"frontend": name, "same_as": host} for name, host in hostnames.items() if _true_in_php(host)]
        if not frontends or "ingress_enabled" not in self.variables:
            self.notes.append(
                f"{_DNS_PROXY} published nothing, as it needs haproxy-ingress-proxy and a frontend with a hostname. "
                "It stays off."
            )
            return []
        defaults = self.variables["ingress_frontends"]
        if others := [str(one["frontend"]) for one in frontends if one["frontend"] not in defaults]:
            self.notes.append(
                f"pfsense_dns_frontends has {', '.join(others)}, which is no default frontend. Add it to "
                "pfsense_ingress_allowed_frontends if annotations choose it. Take it out if HAProxy lacks it."
            )
        return frontends

    def _pattern(self, plugin: str, variable: str) -> None:
        written = self.plugins.get(plugin, {}).pop("allowedHostRegex", None)
        if _true_in_php(written):
            # One that cannot be carried over allows nothing, as leaving it out would allow everything.
            self.variables[variable] = _python_pattern(str(written)) or "(?!)"
            if self.variables[variable] == "(?!)":
                self.notes.append(
                    f"{plugin}.allowedHostRegex has no equivalent. Rewrite pfsense_{variable}, which allows nothing."
                )


def _true_in_php(value: Any) -> bool:
    """Any text but "" and "0" is true there, even "false". PHP's YAML also reads n and each form of zero as false."""
    return bool(value) and not re.fullmatch(r"[nN]|[-+]?(0x|0b)?0*\.?0+", str(value))


def _python_pattern(php: str) -> str | None:
    """`/pattern/flags`, where kpc wants `$` doubled."""
    opening = php.strip()[:1]
    body, closing, flags = php.strip()[1:].rpartition(_CLOSING.get(opening, opening) or "/")
    if not closing or opening.isalnum() or set(flags) - set("imsxuDA"):
        return None
    body = re.sub(r"\(\?<(?=\w)", "(?P<", body.replace("$$", "$").replace(r"\z", r"\Z")) or ".*"
    inline = "".join(flag for flag in "imsx" if flag in flags)
    pattern = (f"(?{inline})" if inline else "") + (rf"\A(?:{body})" if "A" in flags else body)
    with warnings.catch_warnings():
        # Python only warns of a POSIX class such as [[:alpha:]], and then reads it otherwise.
        warnings.simplefilter("error")
        try:
            return re.compile(pattern).pattern
        except (re.error, FutureWarning):
            return None
