"""Seeded random clusters against the file target."""

import random
import re
import shutil

import pytest

from tests.driving import module
from tests.manifests import PROXY, ingress, node, service
from tests.site import sync_all

HOSTS = [
    "a.example.com",
    "b.example.com",
    "nas.example.com",
    "*.w.example.com",
    "x.w.example.com",
    "theirs.example.com",
]
# Damping notes the time in a marker.
UNDAMPED = {f"{feature}_flap_limit": 0 for feature in ("dns", "ingress", "services", "bgp")}
OPTIONS = {"allow_mass_delete": True, "ingress_allowed_frontends": "lan-http", "ingress_allowed_backends": "theirs"}


def random_cluster(chance):
    def addresses():
        return chance.sample(["192.0.2.50", "192.0.2.51", "2001:db8::50"], chance.randint(0, 2))

    def created():
        return f"2026-01-0{chance.randint(1, 3)}"

    objects = [service("traefik")]
    for name in chance.sample("abcdefgh", chance.randint(0, 6)):
        rules = [
            (chance.choice(HOSTS), chance.choice(["/", "/a", "/a/b", "/bad path"])) for _ in range(chance.randint(1, 3))
        ]
        choices = [(f"{PROXY}frontend", "lan-http,http"), (f"{PROXY}backend", "theirs"), (f"{PROXY}enabled", "perhaps")]
        annotations = dict(chance.sample(choices, chance.choice([0, 0, 1, 2])))
        objects.append(ingress(name, *rules, addresses=addresses(), annotations=annotations, created=created()))
    for name in chance.sample("stuv", chance.randint(0, 3)):
        annotations = {"dns.pfsense.org/hostname": chance.choice(HOSTS), "haproxy-service.pfsense.org/enabled": "true"}
        objects.append(
            service(
                name,
                addresses(),
                annotations=annotations,
                created=created(),
                ports=[{"port": chance.choice([5001, 5002, 22])}],
            )
        )
    return objects + [
        node(f"n{n}", *chance.choice([[], [f"192.0.2.1{n}"], [f"192.0.2.2{n}"]])) for n in chance.sample(range(5), 3)
    ]


def foreign(text):
    """Every entry that is not this owner's, as written."""
    entries = re.findall(r"^(\t+)<(hosts|item|config)>\n(.*?)^\1</\2>", text, re.DOTALL | re.MULTILINE)
    return [
        body for _indent, _tag, body in entries if re.search(r"pfkube1 other/|by hand|<name>(theirs|lan-http)<", body)
    ]


@pytest.mark.parametrize("seed", range(25))
def test_a_sync_is_predicted_idempotent_independent_of_order_and_keeps_to_its_own(backup, seed):
    chance, twin = random.Random(seed), backup.with_name("twin.xml")
    theirs = {
        "unbound_overrides": [{"name": "theirs.example.com", "addresses": ["192.0.2.9"]}],
        "haproxy_backends": [{"name": "theirs"}],
        "haproxy_routes": [{"frontend": "lan-http", "host": "theirs.example.com", "backend": "theirs"}],
        "frr_peers": [{"peer": "192.0.2.14", "remote_as": 64500}],
    }
    module(backup, "transaction", [theirs], owner="other")
    untouched = foreign(backup.read_text())
    assert len(untouched) == 9
    for _step in range(4):
        objects = random_cluster(chance)
        shutil.copy(backup, twin)
        predicted = sync_all(backup, objects, check=True, **UNDAMPED, **OPTIONS)
        assert backup.read_bytes() == twin.read_bytes()
        result = sync_all(backup, objects, **UNDAMPED, **OPTIONS)
        assert [predicted[key] for key in ("changed", "diff", "skips")] == [
            result[key] for key in ("changed", "diff", "skips")
        ]
        sync_all(twin, chance.sample(objects, len(objects)), **UNDAMPED, **OPTIONS)
        assert backup.read_bytes() == twin.read_bytes()
        assert sync_all(backup, objects, **OPTIONS)["changes"] == []
        assert backup.read_bytes() == twin.read_bytes()
        assert foreign(backup.read_text()) == untouched
