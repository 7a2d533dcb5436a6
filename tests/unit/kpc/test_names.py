"""From kpc's config to its names: each resolves as before, or the preview says how it differs."""

import pytest
from ansible_collections.pfkube.edge.plugins.filter.kpc_variables import kpc_variables

from tests.driving import module, sync
from tests.manifests import PROXY, ingress, service
from tests.unit.kpc.left_behind import BACKENDS, FRONTENDS, append, managed, override, shared_frontend, store

EDGE, STATUS = "192.0.2.1", "192.0.2.50"
UNBOUND = {"enabled": True, "dnsBackends": {"unbound": {"enabled": True}}}
HOSTS = ["app", "blog", "shop", "wiki"]
OPTED_OUT = {"dns.pfsense.org/enabled": "false"}


def converted(own=None, aliases=None):
    plugins = {
        "haproxy-ingress-proxy": {"enabled": True, "defaultFrontend": "lan-http", "defaultBackend": "traefik"},
        "pfsense-dns-services": UNBOUND,
        "pfsense-dns-ingresses": None if own is None else {**UNBOUND, **own},
        "pfsense-dns-haproxy-ingress-proxy": {
            **UNBOUND,
            "frontends": {"lan-http": {"hostname": "edge.example.com"}},
            **(aliases or {}),
        },
    }
    found = kpc_variables({"controller-id": "prod", "enabled": True, "plugins": plugins})["variables"]
    return {name.removeprefix("pfsense_"): value for name, value in found.items()}


def leave(backup, aliased=HOSTS, own=()):
    """Each of HOSTS is routed. Returns the store."""
    names = [f"{host}.example.com" for host in aliased]
    append(backup, "unbound/hosts", override("edge.example.com", EDGE, *names))
    append(backup, "unbound/hosts", *(override(f"{host}.example.com", STATUS) for host in own))
    append(backup, BACKENDS, {"name": "traefik"})
    append(backup, FRONTENDS, *map(shared_frontend, HOSTS))
    return store(
        pfsense_dns_haproxy_ingress_proxy={"managed_hosts": {"edge.example.com": names}},
        pfsense_dns_ingresses=managed(**{host: host for host in own}),
    )


def answers(backup):
    entries = module(backup, "transaction", [{"scope": "dns", "unbound_overrides": []}], state="gathered")["gathered"]
    return {entry["name"].partition(".")[0]: " ".join(entry["addresses"]) for entry in entries["unbound_overrides"]}


def differences(result):
    return [warning for warning in result["warnings"] if "doption" in warning]


@pytest.mark.parametrize(
    ("own", "annotations"),
    [
        ({"serviceLabelSelector": "dns=yes"}, None),
        ({"serviceFieldSelector": "metadata.namespace=other"}, None),
        ({"allowedHostRegex": r"/\.internal$$/"}, None),
        ({"defaultEnabled": False}, None),
        ({"defaultEnabled": None}, None),
        ({"dnsBackends": None}, None),
        ({}, OPTED_OUT),
        (None, OPTED_OUT),
    ],
)
def test_what_holds_back_the_plugin_for_ingresses_costs_no_alias(backup, own, annotations):
    objects = [leave(backup), *(ingress(host, annotations=annotations) for host in HOSTS)]
    objects.append(ingress("unrouted", annotations={f"{PROXY}enabled": "false", **(annotations or {})}))
    assert differences(sync(backup, objects, adopt_kpc=True, **converted(own))) == []
    assert answers(backup) == dict.fromkeys(HOSTS, EDGE)
    assert not sync(backup, objects, **converted(own))["changed"]
    sync(backup, [*objects[:-2], ingress("new", annotations=annotations)], **converted(own))
    assert answers(backup) == dict.fromkeys([*HOSTS[:-1], "new"], EDGE)


def test_each_plugin_keeps_its_own_pattern(backup):
    objects = [leave(backup, aliased=["app"], own=["blog"]), *map(ingress, HOSTS)]
    options = converted({"allowedHostRegex": "/^blog/"}, {"allowedHostRegex": "/^app/"})
    assert differences(sync(backup, objects, adopt_kpc=True, **options)) == []
    assert answers(backup) == {"app": EDGE, "blog": STATUS}


def test_the_operators_domains_still_bound_the_aliases(backup):
    objects = [leave(backup), *map(ingress, HOSTS)]
    options = {**converted({"defaultEnabled": False}), "dns_exclude_domains": "wiki.example.com"}
    (said,) = differences(sync(backup, objects, adopt_kpc=True, **options))
    assert f"removes the record of: wiki.example.com (was {EDGE})." in said


@pytest.mark.parametrize(
    "fault", [{f"{PROXY}enable": "true"}, {f"{PROXY}backend": "other"}, {f"{PROXY}frontend": "other"}]
)
@pytest.mark.parametrize("is_alias", [True, False])
def test_a_faulty_ingress_keeps_its_name_through_adoption_and_after_it(backup, fault, is_alias):
    kept = leave(backup) if is_alias else leave(backup, aliased=HOSTS[1:], own=["app"])
    options = converted({"allowedHostRegex": "/^none/" if is_alias else "/^app/"})
    objects = [kept, ingress("app", annotations=fault), *map(ingress, HOSTS[1:])]
    assert differences(sync(backup, objects, adopt_kpc=True, **options)) == []
    sync(backup, objects, **options)
    assert answers(backup)["app"] == (EDGE if is_alias else STATUS)


def named(name, host, *addresses, **options):
    annotations = {"dns.pfsense.org/hostname": f"{host}.example.com", **options.pop("annotations", {})}
    return service(name, addresses, annotations=annotations, **options)


def test_of_two_objects_with_one_name_the_one_that_kpc_chose_keeps_it(backup):
    append(backup, "unbound/hosts", override("db.example.com", "192.0.2.52"))
    objects = [named("a", "db", "192.0.2.51", created="2026-01-01"), named("b", "db", "192.0.2.52")]
    assert differences(sync(backup, objects, adopt_kpc=True, dns_enabled=True)) == []
    assert answers(backup) == {"db": "192.0.2.52"}


def test_the_preview_names_each_answer_that_goes_changes_or_comes(backup):
    objects = [leave(backup, own=["app"]), *map(ingress, HOSTS), ingress("star", "*.apps.example.com")]
    left = [override(f"{host}.example.com", "192.0.2.51") for host in ("db", "off", "same", "*.apps")]
    append(backup, "unbound/hosts", *left)
    objects[0]["data"] |= store(pfsense_dns_services=managed(db="db", off="off", **{"*.apps": "star"}))["data"]
    objects += [
        named("db", "db", "192.0.2.51", "2001:db8::51"),
        named("off", "off", "192.0.2.51", annotations=OPTED_OUT),
        named("same", "same", "192.0.2.51"),
        named("new", "new", "192.0.2.53"),
    ]
    lost, changed, new, _routed = differences(sync(backup, objects, adopt_kpc=True, check=True, **converted({})))
    assert r"of: \*.apps.example.com (was 192.0.2.51), off.example.com (was 192.0.2.51). " in lost
    assert changed.endswith(
        f"for: app.example.com ({EDGE}, was {EDGE} {STATUS}), db.example.com (192.0.2.51 2001:db8::51, was 192.0.2.51)."
    )
    assert new.endswith("for: new.example.com (192.0.2.53).")


def test_a_name_that_passes_to_a_wildcard_with_its_answer_is_no_difference(backup):
    append(backup, "unbound/hosts", override("a.apps.example.com", STATUS))
    objects = [ingress("star", "*.apps.example.com"), store(pfsense_dns_ingresses=managed(**{"a.apps": "gone"}))]
    (said,) = differences(sync(backup, objects, adopt_kpc=True, dns_enabled=True, dns_wildcards=True))
    assert said.endswith(f"adds a record, which kpc did not, for: *.apps.example.com ({STATUS}).")


def test_a_short_name_that_dnsmasq_loses_is_named(backup):
    backup.write_text(backup.read_text().replace("unbound>", "dnsmasq>"))
    append(backup, "dnsmasq/hosts", override("edge.example.com", STATUS, "app.example.com"))
    append(backup, "dnsmasq/hosts", override("blog.example.com", STATUS))
    (said,) = differences(sync(backup, [ingress("app"), ingress("blog")], adopt_kpc=True, dns_enabled=True))
    assert said.endswith("short name of: app.")
