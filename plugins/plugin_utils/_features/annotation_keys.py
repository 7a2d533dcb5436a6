# SPDX-License-Identifier: GPL-3.0-or-later
"""The annotation keys that are ours, and which other keys are mistakes for them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from difflib import get_close_matches
from functools import lru_cache

from ...module_utils._schema.values import shown

_DOMAIN = "pfsense.org"
# By prefix. They include all of kubernetes-pfsense-controller's.
KEYS = {
    f"dns.{_DOMAIN}": ("enabled", "hostname", "target", "ingress-hostname-source", "gateway-hostname-source"),
    f"haproxy-ingress-proxy.{_DOMAIN}": (
        "enabled",
        "frontend",
        "backend",
        "certificate",
        "http2",
        "frontendDefinitionTemplate",
    ),
    f"haproxy-service.{_DOMAIN}": (
        "enabled",
        "addresses",
        "ports",
        "targets",
        "certificate",
        "tls-ports",
        "proxy-protocol",
        "transparent",
        "check-port",
        "check-interval",
    ),
    f"service.{_DOMAIN}": ("pool", "addresses", "share", "mode"),
    _DOMAIN: ("type", "paused"),
}
KNOWN = frozenset(f"{prefix}/{name}" for prefix, names in KEYS.items() for name in names)
# Other projects use the bare domain too.
_OUR_PREFIXES = {prefix.removesuffix(f".{_DOMAIN}"): prefix for prefix in KEYS if prefix != _DOMAIN}
# Kubernetes allows no longer key.
_LONGEST_KEY = 317


def misspelt(keys: Iterable[str]) -> Iterator[str]:
    """What is wrong with each key that is meant for us and that we do not know."""
    for key in keys:
        if key not in KNOWN and (advice := _advice(key[:_LONGEST_KEY].strip().lower())):
            yield f"the annotation {shown(key)} is unknown ({advice})"


@lru_cache(maxsize=4096)
def _advice(key: str) -> str:
    """Empty for another project's key."""
    prefix, name = _split(key)
    subdomain, _dot, site = prefix.rpartition(".")[0].rpartition(".")
    if not _closest(site, ["pfsense"], 0.85):
        return ""
    meant = _OUR_PREFIXES.get(_closest(subdomain, _OUR_PREFIXES, 0.6)) if subdomain else _DOMAIN
    if not meant:
        return ""
    certain = prefix.endswith(f".{_DOMAIN}") and bool(_closest(subdomain, _OUR_PREFIXES, 0.8))
    # A prefix that is only somewhat like ours needs a name that is much like ours.
    close = _closest(name, KEYS[meant], 0.6 if certain else 0.8)
    elsewhere = [f"{other}/{known}" for other, names in KEYS.items() for known in names if known.lower() == name]
    if close:
        return f"did you mean {meant}/{close}?"
    if elsewhere and (certain or prefix == _DOMAIN):
        return f"did you mean {' or '.join(elsewhere)}?"
    return f"{meant}/ has {', '.join(KEYS[meant])}" if certain else ""


def _split(key: str) -> tuple[str, str]:
    """The prefix and the name, also where another character stands for the slash."""
    if "/" not in key and _DOMAIN in key:
        subdomain, _domain, name = key.partition(_DOMAIN)
        return subdomain + _DOMAIN, name[1:]
    prefix, _slash, name = key.partition("/")
    return prefix, name


def _closest(word: str, choices: Iterable[str], likeness: float) -> str:
    spelt = {choice.lower(): choice for choice in choices}
    return next((spelt[found] for found in get_close_matches(word, spelt, n=1, cutoff=likeness)), "")
