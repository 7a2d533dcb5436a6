"""Names that only a live firewall knows to be taken, against real Unbound and dnsmasq."""

import base64

import dns.message
import dns.query
import pytest
from ansible_collections.pfkube.edge.plugins.module_utils._pfsense.catalog import CATALOG
from ansible_collections.pfkube.edge.plugins.module_utils._targets.live import LiveTarget
from ansible_collections.pfkube.edge.plugins.module_utils._targets.xmlrpc import Login

from tests.driving import skips, sync
from tests.integration.test_resolvers import RESOLVERS, disturbances, set_custom_options, use
from tests.manifests import ingress

AT, SINK = ["192.0.2.50"], ["198.51.100.1"]


def publish(firewall, *hosts):
    objects = [ingress("app"), *([ingress("odd", *hosts, namespace="other")] if hosts else [])]
    return sync(firewall, objects, dns_enabled=True, dns_wildcards=True)


def assert_refused(firewall, *hosts):
    assert skips(publish(firewall, *hosts)) == [("Ingress/other/odd", host, "conflict") for host in sorted(hosts)]
    assert firewall.counts()["writes"] == 1
    assert not publish(firewall, *hosts)["changed"]
    assert (firewall.counts()["writes"], disturbances(firewall)) == (1, {})
    assert firewall.resolve("app.example.com") == AT


def use_dnsmasq_with(firewall, options):
    use(firewall, "dnsmasq")
    firewall.configure(lambda tree: tree["dnsmasq"].update(custom_options=base64.b64encode(options.encode()).decode()))


def test_unbounds_blocklists_and_leases_keep_their_names(firewall):
    firewall.write("/var/unbound/dhcpleases_entries.conf", 'local-data: "laptop.home.arpa IN A 192.0.2.60"\n')
    firewall.write("/var/unbound/more.conf", 'local-zone: "deep.example.org" always_nxdomain\n')
    firewall.write(
        "/var/unbound/pfb_dnsbl.conf",
        f'local-data: "Ads.example.net 60 IN A {SINK[0]}"\n'
        f'local-zone: "spy.example.org" redirect local-data: "spy.example.org 60 IN A {SINK[0]}"\n'
        'local-zone: "bad.cdn.example.org" static\n'
        "include: /var/unbound/more.conf\n",
    )
    set_custom_options(firewall, "server:include: /var/unbound/pfb_dnsbl.*conf")
    names = ["ads.example.net", "x.spy.example.org", "bad.cdn.example.org", "deep.example.org", "laptop.home.arpa"]
    assert_refused(firewall, *names, *(f"*.{name}" for name in (*names, "example.net", "cdn.example.org")))
    answers = [firewall.resolve(name) for name in names]
    assert answers == [SINK, SINK, [], [], ["192.0.2.60"]]


def test_the_lists_of_pfblockerngs_python_mode_keep_their_names(firewall):
    firewall.write("/var/unbound/pfb_py_data.txt", ",ads.example.net,,1,feed,group\n")
    firewall.write("/var/unbound/pfb_py_zone.txt", ",spy.example.org,,1,feed,group\n")
    firewall.write("/var/unbound/pfb_unbound.py", "")
    firewall.php(
        "require_once 'unbound.inc'; $config['unbound'] += $data; write_config('Resolver'); unbound_generate_config();",
        {"python": "", "python_script": "pfb_unbound"},
    )
    firewall.reset_counts()
    assert_refused(firewall, "ads.example.net", "*.example.net", "x.spy.example.org")


def test_dnsmasqs_blocklists_and_leases_keep_their_names(firewall):
    firewall.write("/tmp/blocked.hosts", f"{SINK[0]} ads.example.net # a list\n")
    firewall.write("/tmp/blocked.conf", "local=/spy.example.org/\n")
    use_dnsmasq_with(firewall, "addn-hosts=/tmp/blocked.hosts\nconf-file=/tmp/blocked.conf")
    assert_refused(firewall, "ads.example.net", "x.spy.example.org")
    assert firewall.resolve("ads.example.net") == SINK

    lease = "# dhcpleases automatically entered\n192.0.2.60\tlaptop.home.arpa laptop\t\t# dynamic entry\n"
    firewall.write("/etc/hosts", firewall.read("/etc/hosts") + lease)
    result = publish(firewall, "laptop.home.arpa", "laptop")
    assert (result["changed"], [skip["cause"] for skip in result["skips"]]) == (False, ["conflict"] * 2)


@pytest.mark.parametrize("resolver", RESOLVERS)
def test_a_published_name_gives_way_to_a_blocklist_that_gains_it(firewall, resolver):
    path = "/var/unbound/blocked"
    firewall.write(path, "")
    if resolver == "unbound":
        set_custom_options(firewall, f"server:include: {path}")
    else:
        use_dnsmasq_with(firewall, f"addn-hosts={path}")
    publish(firewall, "ads.example.net")
    line = f'local-data: "ads.example.net A {SINK[0]}"' if resolver == "unbound" else f"{SINK[0]} ads.example.net"
    firewall.write(path, f"{line}\n")
    firewall.restart(resolver)
    firewall.reset_counts()
    assert_refused(firewall, "ads.example.net")
    assert firewall.resolve("ads.example.net") == SINK


def test_a_wildcard_passes_proxy_discovery_and_acme_challenges_on(firewall):
    upstream = ["@ SOA ns.example.com. a.example.com. 1 1 1 1 1", '_acme-challenge TXT "token"', "wpad A 203.0.113.9"]
    firewall.write("/var/unbound/public.zone", "\n".join(["$ORIGIN apps.example.com.", *upstream, ""]))
    set_custom_options(firewall, 'auth-zone:\nname: "apps.example.com."\nzonefile: "/var/unbound/public.zone"')
    publish(firewall, "*.apps.example.com")
    assert firewall.resolve("_acme-challenge.apps.example.com", "TXT") == ['"token"']
    answers = [firewall.resolve(f"{label}.apps.example.com") for label in ("shop", "wpad", "isatap")]
    assert answers == [AT, ["203.0.113.9"], []]
    assert not publish(firewall, "*.apps.example.com")["changed"]


@pytest.mark.parametrize("first", ["no", "yes"])
def test_a_view_that_hides_the_names_from_its_clients_is_reported(firewall, first):
    view = f'view:\n name: "inside"\n view-first: {first}\n local-data: "printer.example.net. A 192.0.2.40"'
    set_custom_options(firewall, f"server:\naccess-control-view: 192.0.2.0/24 inside\n{view}")
    warned = any("view-first: yes" in warning for warning in publish(firewall)["warnings"])
    query = dns.message.make_query("app.example.com", "A", flags=0)
    answered = bool(dns.query.udp(query, firewall.address, timeout=10).answer)
    assert (warned, answered) == (first == "no", first == "yes")


def test_a_static_mapping_keeps_its_name_and_its_key_stays_on_the_firewall(firewall):
    mapping = {"hostname": "printer", "ipaddr": "192.0.2.9", "ddnsdomainkey": "mapping-key"}
    server = {"enable": "", "ddnsdomainkey": "server-key", "staticmap": [mapping]}
    firewall.configure(lambda tree: tree.update(dhcpd={"lan": server}))
    assert_refused(firewall, "printer.home.arpa", "*.printer.home.arpa")
    target = LiveTarget(
        Login(firewall.url, firewall.username, firewall.password, (firewall.ca_path,), True, 200), CATALOG
    )
    read = str(target.read([], "prod").values)
    assert ("printer" in read, "mapping-key" in read, "server-key" in read) == (True, False, False)
