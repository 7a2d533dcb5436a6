"""Which Secret is saved, and for which hosts HAProxy is told to serve it."""

import ssl

import pytest
from ansible_collections.pfkube.edge.plugins.module_utils._run.execute import examine
from lxml import etree

from tests.driving import changes, module, skips
from tests.lab.pki import Identity
from tests.manifests import PROXY, http_route, ingress, solver
from tests.secured import WEB, issue, publish, secret, secured
from tests.traefik import ingress_route
from tests.unit.kube.objects import GATEWAY_API, gateway, listener, make
from tests.unit.tenants import OLD, YOUNG

HOST = "shop.example.com"


def served(backup):
    """By Secret, its SNI filter."""
    config = etree.parse(backup)
    names = {cert.findtext("refid"): cert.findtext("descr").removeprefix("prod_") for cert in config.findall("cert")}
    found = {}
    for item in config.xpath("//ha_backends/item[secondary and ssloffloadcert and status='active']"):
        found.setdefault(names[item.findtext("ssloffloadcert")], []).extend(item.findtext("sslsnifilter", "").split())
    return found


def uploaded(backup):
    return sorted(set(etree.parse(backup).xpath("cert/descr/text()")) - {"prod_placeholder"})


def settled(backup, *objects, **options):
    result = publish(backup, *objects, **options)
    again = publish(backup, *objects, **options)
    assert not again["changed"], again["summary"]
    return result


def test_a_secret_is_served_for_its_objects_hosts_and_goes_with_the_last_of_them(backup):
    before = backup.read_bytes()
    pair = secret("shop", issue(HOST, "bank.example.com"))
    result = settled(backup, secured("shop"), pair, secret("unnamed", issue(HOST)))
    assert (served(backup), uploaded(backup), result["warnings"]) == ({"shop_shop": [HOST]}, ["prod_shop_shop"], [])
    summary = "\n".join(result["summary"])
    assert "wan_ipv4 port 8443 with TLS offload" in summary
    assert "facing WAN (Ingress/shop/shop)" in summary
    settled(backup, pair)
    assert (served(backup), uploaded(backup)) == ({}, [])
    settled(backup, secured("shop"), pair)
    module(backup, "transaction", None, remove_scopes=["*"])
    assert backup.read_bytes() == before


RENEWALS = {
    "no such Secret": list,
    "no tls.crt and tls.key": lambda: [secret("shop", Identity("", issue(HOST).key))],
    "not PEM in base64": lambda: [{**secret("shop", issue(HOST)), "data": {"tls.crt": "a", "tls.key": "b"}}],
    "cannot be read": lambda: [secret("shop", Identity("nonsense", issue(HOST).key))],
    "not that of the first": lambda: [secret("shop", Identity(issue(HOST).certificate, issue(HOST).key))],
    "ended on": lambda: [secret("shop", issue(HOST, days=(-9, -1)))],
    f"does not cover {HOST}": lambda: [secret("shop", issue("other.example.com"))],
}


@pytest.mark.parametrize("said", RENEWALS)
def test_a_bad_renewal_keeps_the_last_pair_and_stops_nothing_else(backup, said):
    publish(backup, secured("shop"), secret("shop", issue(HOST)))
    others = secured("blog", namespace="blog"), secret("blog", issue("blog.example.com"), "blog")
    result = settled(backup, secured("shop", HOST, (HOST, "/new")), *RENEWALS[said](), *others)
    assert changes(result) == [("added", "blog.example.com"), ("added", "prod_blog_blog"), ("added", HOST)]
    assert served(backup) == {"shop_shop": [HOST], "blog_blog": ["blog.example.com"]}
    assert {source for source, _name, _cause in skips(result)} == {"Secret/shop/shop"}
    assert any(said in warning for warning in result["warnings"])


def test_a_host_that_the_certificate_lacks_holds_up_neither_the_other_hosts_nor_a_renewal(backup):
    both = secured("shop", HOST, "new.example.com")
    publish(backup, both, secret("shop", issue(HOST)))
    result = settled(backup, both, secret("shop", issue(HOST)), strict=True)
    assert (changes(result), served(backup)) == ([("changed", "prod_shop_shop")], {"shop_shop": [HOST]})
    assert skips(result) == [("Secret/shop/shop", "new.example.com", "pending")]


@pytest.mark.parametrize("state", ["missing", "unreadable", "for another host"])
def test_an_object_that_turns_to_another_secret_keeps_the_earlier_one_until_that_can_serve(backup, state):
    publish(backup, secured("shop"), secret("shop", issue(HOST)))
    renamed = secured("shop")
    renamed["spec"]["tls"][0]["secretName"] = "new"
    pair = {"unreadable": Identity("nonsense", issue(HOST).key), "for another host": issue("other.example.com")}
    settled(backup, renamed, *([secret("new", pair[state])] if state in pair else []))
    assert served(backup) == {"shop_shop": [HOST]}
    result = settled(backup, renamed, secret("new", issue(HOST)))
    assert (served(backup), uploaded(backup), skips(result)) == ({"shop_new": [HOST]}, ["prod_shop_new"], [])


def test_a_name_that_no_host_can_have_is_not_printed(backup):
    result = publish(backup, secured("shop"), secret("shop", issue(HOST, "a\n+ route \x1b[31m")))
    assert any(line.startswith(f"+ certificate prod_shop_shop: for {HOST} until") for line in result["summary"])


def test_a_certificate_with_a_malformed_subject_affects_only_its_secret(backup):
    pair, common_name = issue(HOST), bytes.fromhex("0603550403")
    as_text, as_bits = common_name + b"\x0c", common_name + b"\x03"
    broken = ssl.DER_cert_to_PEM_cert(ssl.PEM_cert_to_DER_cert(pair.certificate).replace(as_text, as_bits))
    result = settled(backup, secured("shop"), secret("shop", Identity(broken, pair.key)))
    assert skips(result) == [("Secret/shop/shop", "prod_shop_shop", "invalid")]


def test_a_faulty_object_keeps_its_certificate(backup):
    pair = secret("shop", issue(HOST))
    publish(backup, secured("shop"), pair)
    assert not publish(backup, secured("shop", annotations={f"{PROXY}enabled": "perhaps"}), pair)["changed"]


def test_a_namespace_that_is_not_allowed_is_not_read_and_its_certificate_goes(backup):
    objects = secured("shop"), secret("shop", issue(HOST))
    publish(backup, *objects)
    result = settled(backup, *objects, ingress_secret_namespaces=["blog"])
    assert (uploaded(backup), skips(result)) == ([], [("Secret/shop/shop", "", "ignored")])
    assert f"The frontend web has no certificate for {HOST}" in result["warnings"][0]


def test_nothing_is_uploaded_for_a_frontend_without_tls(backup):
    plain = {"ingress_create_frontends": [], "ingress_frontends": ["lan-http"], "ingress_secrets": ["shop/shop"]}
    result = settled(backup, secured("shop"), secret("shop", issue(HOST)), **plain)
    assert "<cert>" not in backup.read_text()
    assert "certificates" not in {change["kind"] for change in result["changes"]}


@pytest.mark.parametrize("own_secret", ["issued", "awaited", "none"])
def test_an_older_object_of_another_namespace_does_not_get_a_host_by_adding_a_path(backup, own_secret):
    holder = (ingress if own_secret == "none" else secured)("shop", created=YOUNG)
    objects = [holder, *([secret("shop", issue(HOST))] if own_secret == "issued" else [])]
    publish(backup, *objects)
    objects += [secured("thief", (HOST, "/x"), namespace="blog", created=OLD), secret("thief", issue(HOST), "blog")]
    assert ("Ingress/blog/thief", HOST, "conflict") in skips(settled(backup, *objects))
    assert "prod_blog_thief" not in uploaded(backup)
    settled(backup, secured("shop", created=YOUNG), secret("shop", issue(HOST)), *objects[-2:])
    assert served(backup) == {"shop_shop": [HOST]}
    settled(backup, *objects[-2:])
    assert served(backup) == {"blog_thief": [HOST]}


def test_a_host_with_one_of_the_firewalls_certificates_is_held_too(backup):
    pair, allowed = issue(HOST), {"ingress_allowed_certificates": ["acme"]}
    acme = {"name": "acme", "certificate": pair.certificate, "private_key": pair.key}
    module(backup, "certificates", [acme], owner="operator")
    holder = ingress("shop", annotations={f"{PROXY}certificate": "acme"}, created=YOUNG)
    publish(backup, holder, **allowed)
    thief = secured("thief", (HOST, "/x"), namespace="blog", created=OLD), secret("thief", issue(HOST), "blog")
    assert skips(settled(backup, holder, *thief, **allowed)) == [("Ingress/blog/thief", HOST, "conflict")]
    assert uploaded(backup) == ["acme"]


def test_a_wildcard_is_not_served_for_the_hosts_of_other_namespaces_and_owners(backup):
    objects = secured("wild", "*.example.com"), secret("wild", issue("*.example.com")), ingress("own")
    settled(backup, *objects, ingress("blog", namespace="blog"))
    theirs = {"owner": "test", "ingress_create_frontends": [], "ingress_frontends": ["web"]}
    settled(backup, ingress("theirs"), **theirs, ingress_secret_namespaces=[])
    assert served(backup) == {"shop_wild": ["*.example.com", "!blog.example.com", "!theirs.example.com"]}
    assert not publish(backup, *objects, ingress("blog", namespace="blog"))["changed"]


def grant(sender="shop", kind="Gateway", **target):
    spec = {
        "from": [{"group": "gateway.networking.k8s.io", "kind": kind, "namespace": sender}],
        "to": [{"group": "", "kind": "Secret", **target}],
    }
    return make(f"{GATEWAY_API}beta1", "ReferenceGrant", "certificates", "infra", spec=spec)


@pytest.mark.parametrize(
    ("grants", "is_granted"),
    [
        ([], False),
        ([grant()], True),
        ([grant(name="wild")], True),
        ([grant(name="other")], False),
        ([grant("blog")], False),
        ([grant(kind="HTTPRoute")], False),
    ],
)
def test_a_gateways_secret_of_another_namespace_needs_its_grant(backup, grants, is_granted):
    tls = {"certificateRefs": [{"name": "wild", "namespace": "infra"}]}
    edge = gateway(listener("https", "HTTPS", 443, tls=tls, allowedRoutes={"namespaces": {"from": "All"}}))
    routes = http_route("a", [HOST], "/a"), http_route("b", [HOST, "blog.example.com"], "/b", namespace="blog")
    objects = edge, *routes, secret("wild", issue("*.example.com"), "infra")
    publish(backup, *objects, grant())
    result = settled(backup, *objects, *grants)
    assert served(backup) == ({"infra_wild": ["blog.example.com", HOST]} if is_granted else {})
    assert skips(result) == ([] if is_granted else [("Secret/infra/wild", "Gateway/shop", "denied")])


def test_a_traefik_route_and_the_operators_own_secret(backup):
    route = ingress_route("shop", f"Host(`{HOST}`)", tls={"secretName": "shop"})
    objects = route, secret("shop", issue(HOST)), ingress("bare"), secret("wild", issue("*.example.com"), "traefik")
    result = settled(
        backup, *objects, ingress_sources=["ingresses", "traefik_routes"], ingress_secrets=["traefik/wild"]
    )
    assert (served(backup), result["warnings"]) == ({"shop_shop": [HOST], "traefik_wild": []}, [])


def test_secrets_and_rules_do_not_count_for_the_deletion_guard(backup):
    names = ("one", "two", "three", "four")
    pairs = [[secured(name), secret(name, issue(f"{name}.example.com"))] for name in names]
    publish(backup, *(manifest for pair in pairs for manifest in pair), solver(HOST))
    settled(backup, *pairs[0], ingress_create_frontends=[WEB])
    assert uploaded(backup) == ["prod_shop_one"]


@pytest.mark.parametrize(("days", "count"), [(13, 1), (15, 0)])
def test_a_run_and_the_doctor_warn_two_weeks_before_the_end(backup, days, count):
    result = publish(backup, secured("shop"), secret("shop", issue(HOST, days=(-1, days))))
    assert sum("prod_shop_shop (Secret/shop/shop) ends on" in warning for warning in result["warnings"]) == count
    found = examine({"config_file": str(backup), "owner": "prod"})["summary"]
    assert sum(line.startswith("warning: HAProxy: a certificate that it serves ends on") for line in found) == count
