"""Names that a cluster may not take, as far as config.xml shows them."""

import base64

import pytest

from tests.driving import module, skips, sync
from tests.manifests import ingress

RESOLVERS = ("unbound", "dnsmasq")
DHCP = """<dhcpd><lan><enable></enable><domain>office.example.org</domain>
<domainsearchlist>eu.corp.example.net;lab.example.org</domainsearchlist>
<staticmap><hostname>Printer</hostname><ipaddr>192.0.2.9</ipaddr></staticmap>
<staticmap><hostname>cam</hostname><domain>iot.example.com</domain></staticmap>
<staticmap><hostname>lb</hostname><ipaddr>192.0.2.50</ipaddr></staticmap>
</lan></dhcpd>
<dhcpdv6><lan><enable></enable><staticmap><hostname>six</hostname><ipaddrv6>::9</ipaddrv6></staticmap></lan></dhcpdv6>"""


def insert(backup, before, text):
    backup.write_text(backup.read_text().replace(before, text + before, 1))


def set_custom_options(backup, resolver, text, encode=True):
    stored = base64.b64encode(text.encode()).decode() if encode else text
    if resolver == "unbound":
        insert(backup, "</custom_options>", stored)
    else:
        insert(backup, "</dnsmasq>", f"<custom_options>{stored}</custom_options>")


@pytest.fixture
def site(backup):
    insert(
        backup, "</system>", "<webgui><althostnames>gui.admin.example.com Router.example.com</althostnames></webgui>"
    )
    insert(backup, "<unbound>", f"{DHCP}<dnsmasq><enable></enable></dnsmasq>")
    return backup


def publish(backup, *hosts, resolver="unbound", **options):
    objects = [ingress("app"), ingress("odd", *hosts, namespace="other")]
    return sync(backup, objects, dns_enabled=True, dns_wildcards=True, dns_resolver=resolver, **options)


def outcome(backup, host, resolver="unbound", **options):
    """The cause for which the host is skipped, or "published"."""
    result = publish(backup, host, resolver=resolver, **options)
    assert not publish(backup, host, resolver=resolver, **options)["changed"]
    found = {
        one["name"] for one in module(backup, f"{resolver}_overrides", None, state="gathered", scope="dns")["gathered"]
    }
    assert found == ({"app.example.com"} if result["skips"] else {"app.example.com", host})
    return skips(result)[0][2] if result["skips"] else "published"


@pytest.mark.parametrize("resolver", RESOLVERS)
@pytest.mark.parametrize(
    ("host", "expected"),
    [
        ("fw.home.arpa", "conflict"),
        ("fw", "conflict"),
        ("localhost", "conflict"),
        ("router.example.com", "conflict"),
        ("printer.office.example.org", "conflict"),
        ("cam.iot.example.com", "conflict"),
        ("six.home.arpa", "conflict"),
        ("lb.office.example.org", "published"),
        ("printer.example.com", "published"),
        ("wpad", "denied"),
        ("wpad.home.arpa", "denied"),
        ("isatap.example.com", "denied"),
        ("netgate.com", "denied"),
        ("pkg.netgate.com", "denied"),
        ("files.pfsense.org", "denied"),
        ("mynetgate.com", "published"),
        ("my.wpad.example.com", "published"),
    ],
)
def test_a_name(site, resolver, host, expected):
    assert outcome(site, host, resolver) == expected


@pytest.mark.parametrize(
    ("host", "expected"),
    [
        ("*.fw.home.arpa", "conflict"),
        ("*.localhost.home.arpa", "conflict"),
        ("*.router.example.com", "conflict"),
        ("*.admin.example.com", "conflict"),
        ("*.printer.office.example.org", "conflict"),
        ("*.wpad.home.arpa", "denied"),
        ("*.netgate.com", "denied"),
        ("*.office.example.org", "denied"),
        ("*.corp.example.net", "denied"),
        ("*.apps.office.example.org", "published"),
        ("*.apps.example.com", "published"),
    ],
)
def test_a_wildcard(site, host, expected):
    assert outcome(site, host) == expected


@pytest.mark.parametrize(
    ("host", "domains", "expected"),
    [
        ("wpad.home.arpa", "home.arpa", "denied"),
        ("wpad.home.arpa", "wpad.home.arpa", "published"),
        ("pkg.netgate.com", "com", "denied"),
        ("pkg.netgate.com", "netgate.com", "published"),
        ("*.lab.example.org", "lab.example.org", "denied"),
        ("*.lab.example.org", "lab.example.org,wpad.lab.example.org,isatap.lab.example.org", "published"),
        ("fw.home.arpa", "fw.home.arpa", "conflict"),
    ],
)
def test_the_operator_allows_a_name_only_by_naming_it(site, host, domains, expected):
    assert outcome(site, host, dns_domains=f"example.com,{domains}") == expected


@pytest.mark.parametrize(
    ("resolver", "text", "host", "expected"),
    [
        ("unbound", 'local-zone: "ads.example.net" always_nxdomain', "*.x.ads.example.net", "conflict"),
        ("unbound", 'local-zone: "ads.example.net" static', "ads.example.net", "conflict"),
        ("unbound", 'local-zone: "ads.example.net" refuse', "*.x.ads.example.net", "conflict"),
        ("unbound", 'local-zone: "home.arpa" static', "x.home.arpa", "published"),
        (
            "unbound",
            'local-zone: "a.example" static\nlocal-data: "b.a.example A 192.0.2.9"',
            "x.a.example",
            "published",
        ),
        ("dnsmasq", "address=/ads.example.net/0.0.0.0", "x.ads.example.net", "conflict"),
        ("dnsmasq", "address=/a.example/ads.example.net/", "ads.example.net", "conflict"),
        ("dnsmasq", "address=/example.net/192.0.2.9", "x.example.net", "published"),
        ("dnsmasq", "host-record=x.example.net,192.0.2.9", "x.example.net", "conflict"),
    ],
)
def test_what_the_custom_options_block(site, resolver, text, host, expected):
    set_custom_options(site, resolver, text)
    assert outcome(site, host, resolver) == expected


def test_dnsmasqs_options_are_read_as_pfsense_2_6_stores_them(site):
    set_custom_options(site, "dnsmasq", "address=/ads.example.net/#", encode=False)
    assert outcome(site, "ads.example.net", "dnsmasq") == "conflict"


def test_a_static_zone_that_the_operator_names_is_no_blocklist(site):
    set_custom_options(site, "unbound", 'local-zone: "example.com" static')
    assert outcome(site, "x.example.com", dns_domains="example.com") == "published"


@pytest.mark.parametrize("host", ["cam.iot.example.com", "*.cam.iot.example.com"])
def test_a_published_name_gives_way_to_a_new_static_mapping(backup, host):
    assert outcome(backup, host) == "published"
    insert(backup, "<unbound>", DHCP)
    assert outcome(backup, host) == "conflict"


def test_the_operators_own_entries_may_define_what_the_resolver_does_not(site):
    hosts = ("gui.admin.example.com", "printer.office.example.org", "wpad.home.arpa")
    config = [{"name": host, "addresses": ["192.0.2.1"]} for host in hosts]
    assert module(site, "unbound_overrides", config, check=True)["skips"] == []
    insert(site, "</unbound>", "<regdhcpstatic></regdhcpstatic>")
    assert skips(module(site, "unbound_overrides", config)) == [("", hosts[1], "conflict")]
    assert outcome(site, "*.admin.example.com") == "published"


def warned(result, words):
    return any(words in warning for warning in result["warnings"])


def test_a_new_wildcard_says_what_it_hides(site):
    assert [warned(publish(site, "*.apps.example.com"), "hides the public MX") for _run in range(2)] == [True, False]


@pytest.mark.parametrize(("text", "expected"), [("", True), ("local=/example.com/", False)])
def test_a_new_name_in_dnsmasq_warns_of_public_records_that_get_through(site, text, expected):
    set_custom_options(site, "dnsmasq", text)
    assert warned(publish(site, "nas.home.arpa", resolver="dnsmasq"), "public HTTPS") == expected
