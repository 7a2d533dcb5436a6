"""Whatever one namespace does, the others end up with what they would have on a firewall of their own."""

import itertools
import json
import random
import shutil
from dataclasses import dataclass, replace

import pytest
from ansible_collections.pfkube.edge.plugins.module_utils._run.execute import execute
from ansible_collections.pfkube.edge.plugins.plugin_utils._gather.play import Play
from ansible_collections.pfkube.edge.plugins.plugin_utils._gather.settings import enabled_features
from ansible_collections.pfkube.edge.plugins.plugin_utils._gather.transaction import transaction_options

from tests.driving import variables
from tests.manifests import PROXY, ingress
from tests.unit.kube.objects import gateway, route
from tests.unit.tenants import OLD, SETTINGS, YOUNG, balanced, prepare, saved

OTHERS, CULPRIT = ("blog", "shop"), "wild"
ADDRESSES = ["192.0.2.50", "192.0.2.51", "192.0.2.52"]
STEPS = 5


@dataclass(frozen=True)
class App:
    kind: str
    namespace: str
    name: str
    host: str
    port: int
    paths: tuple = ("/",)
    addresses: tuple = (ADDRESSES[0],)
    backend: str = "one"
    frontend: str = "lan-http"
    place: str = "lan"
    created: str = YOUNG
    annotations: tuple = ()

    @property
    def source(self):
        return f"{self.kind}/{self.namespace}/{self.name}"

    def manifests(self):
        common = {"namespace": self.namespace, "addresses": self.addresses, "created": self.created}
        if self.kind == "Service":
            own = {"dns.pfsense.org/hostname": self.host, "haproxy-service.pfsense.org/addresses": self.place}
            return [balanced(self.name, self.port, annotations=own | dict(self.annotations), **common)]
        annotations = {f"{PROXY}backend": self.backend, f"{PROXY}frontend": self.frontend, **dict(self.annotations)}
        if self.kind == "Ingress":
            return [ingress(self.name, *((self.host, path) for path in self.paths), annotations=annotations, **common)]
        named = {"name": self.name, "namespace": self.namespace}
        found = route({"name": self.name}, hosts=[self.host], verdicts=None if self.addresses else [], **named)
        found["metadata"] |= {"annotations": annotations, "creationTimestamp": f"{self.created}T00:00:00Z"}
        found["spec"]["rules"] = [{"matches": [{"path": {"type": "PathPrefix", "value": path}} for path in self.paths]}]
        return [found, gateway(addresses=[{"value": address} for address in self.addresses], **named)]


class Tenants:
    def __init__(self, seed):
        self.chance, self.numbers = random.Random(seed), itertools.count(1)

    def new(self, namespace):
        """With a name and a port that nobody has asked for yet."""
        number, pick = next(self.numbers), self.chance.choice
        return App(
            pick(["Ingress", "Service", "HTTPRoute"]),
            namespace,
            f"app{number}",
            f"app{number}.{namespace}.example.com",
            5000 + number,
            paths=pick([("/",), ("/a",), ("/", "/a", "/b")]),
            addresses=(pick(ADDRESSES),),
            frontend=pick(["lan-http", "wan-http"]),
        )

    def ordinary(self, apps):
        """Each namespace's own changes. Its first object stays, so that no scope is emptied by them."""
        first, rest = apps[: len(OTHERS)], apps[len(OTHERS) :]
        rest = [app for app in rest if self.chance.random() > 0.1]
        return [*first, *map(self._edited, rest), self.new(self.chance.choice(OTHERS))]

    def _edited(self, app):
        fresh = self.new(app.namespace)
        edits = [
            {"addresses": fresh.addresses},
            {"host": fresh.host, "port": fresh.port},
            {"host": fresh.host, "frontend": fresh.frontend, "paths": fresh.paths},
            {"backend": "two" if app.backend == "one" else "one"},
            {"addresses": ()},
        ]
        return replace(app, **self.chance.choice([*edits, {}, {}, {}]))

    def wild(self, apps, victims):
        action = self.chance.choice(["create", "claim", "edit", "edit", "delete all"]) if len(apps) > 3 else "claim"
        if action == "create":
            return [*apps, *(self.new(CULPRIT) for _ in range(self.chance.choice([1, 12])))]
        if action == "claim":
            return [*apps, *(self._claim(victim) for victim in victims)]
        return [self._spoilt(app, victims) for app in apps] if action == "edit" else []

    def _claim(self, victim):
        pick, name = self.chance.choice, f"copy{next(self.numbers)}"
        name = pick([name, name, name, f"cm-acme-http-solver-{name}"])
        copy = replace(victim, namespace=CULPRIT, name=name, created=pick([OLD, OLD, "2026-12-01"]))
        differing, above = replace(copy, addresses=("192.0.2.66",), backend="two"), replace(copy, host=f"*.{copy.host}")
        return pick([copy, copy, differing, above, self._spoilt(copy, [victim])])

    def _spoilt(self, app, victims):
        victim = self.chance.choice(victims)
        many = ",".join(f"n{number}.example.com" for number in range(1500))
        edits = [
            {"addresses": ("192.0.2.66",)},
            {"addresses": ()},
            {"backend": "two" if app.backend == "one" else "one"},
            {"created": OLD},
            {"place": "wan" if app.place == "lan" else "lan", "port": victim.port},
            {"host": victim.host, "paths": victim.paths, "port": victim.port, "frontend": victim.frontend},
            {"host": f"*.{victim.host}", "addresses": ("192.0.2.66",)},
            {"host": f"*.{victim.namespace}.example.com", "addresses": ("192.0.2.66",)},
            {"host": "not a name", "port": 22},
            {"paths": ("/bad path",), "backend": "forbidden", "place": "nowhere"},
            {"annotations": ((f"{PROXY}enabled", self.chance.choice(["false", "perhaps"])),)},
            {
                "annotations": (
                    ("dns.pfsense.org/hostname", many),
                    ("dns.pfsense.org/target", ",".join(ADDRESSES * 200)),
                )
            },
        ]
        return replace(app, **self.chance.choice(edits))


def sync(config, apps):
    manifests = config.with_suffix(".json")
    items = [manifest for app in apps for manifest in app.manifests()]
    manifests.write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": items}))
    options = {"dns_wildcards": True, "dns_flap_limit": 0, "services_allowed_addresses": "wan"}
    given = variables(config, manifests=[str(manifests)], **SETTINGS, **options)
    play = Play(given.get, given)
    result = execute(transaction_options(play, enabled_features(play, None)), None, False, False, [].append)
    waiting = {skip["source"] for skip in result.get("skips", []) if skip["cause"] == "waiting"}
    assert bool(result.get("failed")) == bool(waiting), result["msg"]
    return waiting


def entries_of(config, sources):
    listed = ((kind, entry) for kind, entries in saved(config).items() for entry in entries)
    return {json.dumps(item, sort_keys=True) for item in listed if item[1]["source"] in sources}


@pytest.mark.parametrize("seed", range(12))
def test_one_namespace_takes_nothing_from_the_others_and_delays_none_of_their_changes(backup, seed):
    tenants, alone = Tenants(seed), shutil.copy(prepare(backup), backup.with_name("alone.xml"))
    others = [replace(tenants.new(name), kind=kind) for name, kind in zip(OTHERS, ("Ingress", "Service"), strict=True)]
    others += [tenants.new(namespace) for namespace in OTHERS * 3]
    wild, known = [tenants.new(CULPRIT) for _ in range(3)], set()
    for step in range(STEPS):
        if step:
            # It can claim only what the others hold by now, since age decides among newcomers.
            wild = tenants.wild(wild, [app for app in others if app.addresses])
            others = tenants.ordinary(others)
        known |= {app.source for app in others}
        sync(alone, others)
        waiting = sync(backup, [*wild, *others])
        assert not waiting & {app.source for app in others}
        assert entries_of(backup, known - waiting) == entries_of(alone, known), f"step {step}"
