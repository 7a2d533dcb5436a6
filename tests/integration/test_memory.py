"""The estimate of PHP's memory against real PHP: the most that it lets through must work, now and later."""

import json
import os
import re

import pytest
from ansible_collections.pfkube.edge.plugins.module_utils._schema.errors import EdgeError
from ansible_collections.pfkube.edge.plugins.module_utils._targets import live, memory

from tests.driving import module, sync
from tests.integration import memory_shapes as shapes
from tests.manifests import ingress

# The shape, PHP's limit in MB, and a count to start from.
SHAPES = [
    (shapes.small_names, 24, 500),
    (shapes.one_address, 24, 500),
    (shapes.long_names, 24, 300),
    (shapes.shared_addresses, 24, 50),
    (shapes.own_addresses, 24, 20),
    (shapes.long_aliases, 24, 20),
    (shapes.long_descriptions, 24, 200),
    (shapes.many_servers, 24, 10),
    (shapes.many_backends, 24, 300),
    (shapes.long_text, 24, 10),
    (shapes.short_lines, 24, 20),
    (shapes.repeated_text, 24, 10),
    (shapes.routes, 16, 1000),
    (shapes.long_routes, 24, 500),
]
# Without this, each shape meets one profile, and those that a daemon takes minutes to apply are left out.
THOROUGH = bool(os.environ.get("PFKUBE_THOROUGH"))
SHAPES += [(shapes.wildcards, 8, 50), (shapes.peers, 9, 30)] if THOROUGH else []
CASES = [
    pytest.param(profile, *case, id=f"{case[0].__name__}-{profile}")
    for number, case in enumerate(SHAPES)
    for turn, profile in enumerate(("2.7", "2.8"))
    if THOROUGH or number % 2 == turn
]
REFUSED = "MB of PHP's memory on the firewall"


def save(firewall, part, **options):
    options = {"state": "overridden", "allow_mass_delete": True, "verify_timeout": 170, **options}
    return module(firewall, "transaction", [part], **options)


def most_that_is_accepted(firewall, shape, megabytes, count):
    """To within a few percent."""
    limit, estimates = megabytes * 2**20, [(0, 7 * 2**20)]

    def weigh(draft, catalog):
        estimates.append((count, memory.needed_memory(draft, catalog, limit)))
        raise EdgeError("weighed")

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(live, "require_memory", weigh)
        for _attempt in range(12):
            assert save(firewall, shape(count), fails=True) == "weighed"
            (_none, least), (_count, needed) = estimates[0], estimates[-1]
            better = max(int(count * 0.99 * (limit - least) / (needed - least)), 1)
            if needed <= limit and better <= count * 1.03:
                break
            count = better
    return max(count for count, needed in estimates if needed <= limit)


def assert_php_never_failed(firewall):
    assert not firewall.exists("/tmp/PHP_errors.log") or "Allowed memory" not in firewall.read("/tmp/PHP_errors.log")


def assert_the_most_fits(firewall, shape, megabytes, start):
    firewall.limit_memory(megabytes)
    count = most_that_is_accepted(firewall, shape, megabytes, start)
    assert count > start
    assert REFUSED in save(firewall, shape(count * 5 // 4), fails=True)
    part = shape(count)
    # Routes have objects to blame, so their frontend and backend go ahead without them.
    assert firewall.counts()["writes"] == (1 if "haproxy_routes" in part else 0)
    assert " routes=" not in firewall.config_xml()

    assert save(firewall, part)["changed"]
    assert not save(firewall, part)["changed"]
    neighbour = {
        "dns_overrides": [{"name": "other.example.net", "addresses": ["192.0.2.9"]}],
        "haproxy_frontends": [{"name": "other", "listen": [{"address": "lan", "port": 81}]}],
    }
    assert save(firewall, neighbour, owner="other")["saved"]
    assert module(firewall, "transaction", [], remove_scopes=["*"], verify_timeout=170)["counts"]["removed"] >= count
    assert firewall.resolve("other.example.net") == ["192.0.2.9"]
    assert_php_never_failed(firewall)


@pytest.mark.parametrize(("firewall_profile", "shape", "megabytes", "start"), CASES)
def test_the_most_that_is_accepted_leaves_room_for_others_and_for_its_removal(firewall, shape, megabytes, start):
    assert_the_most_fits(firewall, shape, megabytes, start)


def test_the_same_with_dnsmasq(firewall):
    firewall.configure(lambda tree: (tree["unbound"].pop("enable"), tree.update(dnsmasq={"enable": ""})))
    assert_the_most_fits(firewall, shapes.long_aliases, 24, 5)


def test_the_same_beside_a_large_config_that_is_never_read(firewall):
    rows = [{"name": f"row{number}", "action": "deny"} for number in range(5000)]
    section = {"config": [{"row": rows, "custom": "QUJD" * 250_000}]}
    firewall.configure(lambda tree: tree["installedpackages"].update(blocker=section))
    assert_the_most_fits(firewall, shapes.small_names, 32, 200)


def test_replacing_every_entry_fits_or_is_refused(firewall):
    firewall.limit_memory(24)
    count = most_that_is_accepted(firewall, shapes.small_names, 24, 500)
    for share, fits in ((1, False), (0.45, True)):
        part = shapes.small_names(int(count * share))
        save(firewall, part)
        moved = json.loads(re.sub(r"example\.com", "example.org", json.dumps(part)).replace("198.18", "198.19"))
        result = save(firewall, moved, fails=not fits)
        assert result["saved"] if fits else REFUSED in result
    assert_php_never_failed(firewall)


def test_ingresses_with_a_hundred_addresses_each_are_refused_beforehand(firewall):
    firewall.limit_memory(16)
    addresses = [f"198.51.100.{number}" for number in range(1, 101)]
    objects = [ingress(f"i{number}", addresses=addresses) for number in range(250)]
    assert REFUSED in sync(firewall, objects, dns_enabled=True, fails=True)
    assert firewall.counts() == {"requests": 1}


def test_a_request_that_is_too_long_for_the_xml_parser_is_refused_beforehand(firewall):
    firewall.limit_memory(512)
    assert "add them in steps" in save(firewall, shapes.long_text(135), fails=True)
    assert firewall.counts() == {"requests": 1}
    assert save(firewall, shapes.long_text(118))["saved"]
    assert save(firewall, shapes.long_text(135))["saved"]
