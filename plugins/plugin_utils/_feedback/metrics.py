# SPDX-License-Identifier: GPL-3.0-or-later
"""The metrics: for a scrape of the playbook watch, or as a file for the node exporter's textfile collector."""

from __future__ import annotations

import fcntl
import os
import threading
import time
from collections import Counter
from collections.abc import Iterator
from typing import Any

from ...module_utils._model.request import CAUSES, Plan
from ...module_utils._pfsense.balancer.load_balancers import pool_use
from ...module_utils._pfsense.certificates.saved import chain_of
from ...module_utils._pfsense.haproxy.served_certificates import certificates_of
from ...module_utils._schema.errors import EdgeError
from ...module_utils._schema.tree import text
from .._features.services import SERVICES
from .._gather.play import Play
from .._gather.transaction import firewall_name
from .trace import Trace

# Each name starts with pfkube_. One that ends in _total is a counter, and the others are gauges.
METRICS = {
    "last_success_timestamp_seconds": "When a sync last left the firewall in step; 0 if none has.",
    "syncs_total": "Syncs, by outcome.",
    "sync_seconds_total": "The time that all syncs have taken.",
    "last_sync_duration_seconds": "The time that the last sync took.",
    "changes_total": "Entries that were added, changed or removed.",
    "skips": "What the last sync left out, by feature and cause.",
    "reloads_total": "Changes for which a daemon or the filter was reloaded or restarted.",
    "certificate_end_timestamp_seconds": "When a certificate that HAProxy serves ends.",
    "pool_addresses": "The addresses that a pool lists.",
    "pool_used_addresses": "Those of them that Services have.",
    "paused": "1 while kube-system has the annotation pfsense.org/paused.",
    "login_refused": "1 if the firewall refused the last login.",
    "leader": "1 while this replica works, and 0 while it waits for the Lease.",
}
_Labels = tuple[tuple[str, str], ...]


def prometheus() -> Any:
    try:
        # Imported late, so that a run without metrics does not pay for it.
        import prometheus_client.parser
    except ImportError:
        raise EdgeError(
            "Metrics need the Python package prometheus_client.",
            "Install it for the Python that runs Ansible: pip install prometheus-client",
        ) from None
    return prometheus_client


class Metrics:
    """A collector. It holds plain numbers, so that a run from cron can go on from those in its file."""

    def __init__(self) -> None:
        self._samples: dict[str, dict[_Labels, float]] = {name: {} for name in METRICS}
        self._lock = threading.RLock()

    def collect(self) -> Iterator[Any]:
        core = prometheus().metrics_core
        with self._lock:
            samples = {name: dict(found) for name, found in self._samples.items()}
        for name, meaning in METRICS.items():
            family = (core.CounterMetricFamily if name.endswith("_total") else core.GaugeMetricFamily)(
                f"pfkube_{name}", meaning
            )
            for labels, value in samples[name].items():
                family.add_sample(f"pfkube_{name}", dict(labels), value)
            yield family

    def load(self, exposition: str) -> None:
        for family in prometheus().parser.text_string_to_metric_families(exposition):
            for sample in family.samples:
                if (name := sample.name.removeprefix("pfkube_")) in METRICS:
                    self._samples[name][tuple(sorted(sample.labels.items()))] = sample.value

    def of(self, play: Play) -> OwnerMetrics:
        return OwnerMetrics(self._samples, self._lock, {"owner": play.owner, "firewall": firewall_name(play)})


class OwnerMetrics:
    def __init__(self, samples: dict[str, dict[_Labels, float]], lock: Any, labels: dict[str, str]) -> None:
        self._samples, self._lock, self._labels = samples, lock, labels
        self._add("last_success_timestamp_seconds", 0)

    def _key(self, labels: dict[str, str]) -> _Labels:
        return tuple(sorted({**self._labels, **labels}.items()))

    def set(self, name: str, value: float, **labels: str) -> None:
        with self._lock:
            self._samples[name][self._key(labels)] = float(value)

    def _add(self, name: str, value: float, **labels: str) -> None:
        with self._lock:
            self.set(name, self._samples[name].get(self._key(labels), 0) + value, **labels)

    def _clear(self, name: str) -> None:
        own = self._labels.items()
        self._samples[name] = {key: value for key, value in self._samples[name].items() if not own <= dict(key).items()}

    def record(self, trace: Trace, asked_the_firewall: bool) -> None:
        is_paused = bool(trace.result.get("paused"))
        outcome = "failure" if trace.failed else "paused" if is_paused else "success"
        with self._lock:
            for each in ("success", "failure", "paused"):
                self._add("syncs_total", each == outcome, outcome=each)
            self._add("sync_seconds_total", trace.seconds)
            self.set("last_sync_duration_seconds", trace.seconds)
            self.set("paused", is_paused)
            self.set("login_refused", bool(trace.result.get("login_refused")))
            if outcome == "success" and asked_the_firewall:
                self.set("last_success_timestamp_seconds", time.time())
            if plan := trace.plan:
                self._count(plan, trace.scopes)
                self._survey(plan, trace)

    def _count(self, plan: Plan, scopes: list[str]) -> None:
        actions = Counter(change.action for change in plan.changes)
        for action in ("added", "changed", "removed"):
            self._add("changes_total", actions[action], action=action)
        for service in plan.services:
            self._add("reloads_total", service in plan.applies and plan.applies[service].is_reload, service=service)
        skips = Counter((skip.scope, skip.cause) for skip in plan.skipped)
        for scope in scopes:
            for cause in CAUSES:
                self.set("skips", skips[scope, cause], feature=scope, cause=cause)

    def _survey(self, plan: Plan, trace: Trace) -> None:
        self._clear("certificate_end_timestamp_seconds")
        for tree in certificates_of(plan.draft, trace.play.owner):
            if chain := chain_of(tree):
                self.set("certificate_end_timestamp_seconds", chain.ends.timestamp(), certificate=text(tree, "descr"))
        if SERVICES.name in trace.scopes:
            self._clear("pool_addresses")
            self._clear("pool_used_addresses")
            given = {address for one in plan.outcomes.get("load_balancers", ()) for address in one["addresses"]}
            for pool, size, used in pool_use(trace.play.variables_of(SERVICES)["pools"], given, plan.draft):
                self.set("pool_addresses", size, pool=pool)
                self.set("pool_used_addresses", used, pool=pool)


def record_in_file(trace: Trace, path: str, asked_the_firewall: bool = True) -> None:
    """Several owners and runs may share the file. A failure here is only a warning."""
    metrics = Metrics()
    try:
        registry = prometheus().CollectorRegistry()
        registry.register(metrics)
        with open(f"{path}.lock", "a") as turn:
            fcntl.flock(turn, fcntl.LOCK_EX)
            if os.path.exists(path):
                with open(path, encoding="utf-8") as file:
                    metrics.load(file.read())
            metrics.of(trace.play).record(trace, asked_the_firewall)
            prometheus().write_to_textfile(path, registry)
    except (OSError, ValueError, EdgeError) as error:
        remedy = "" if isinstance(error, EdgeError) else ". Check pfsense_metrics_file, or remove a damaged file."
        trace.play.warnings.append(f"The metrics are not written to {path}: {error}{remedy}")
