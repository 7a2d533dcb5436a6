"""The agent against what pfSense's source says: its oldest PHP, its functions, and where it differs from Debian."""

import json
import re
from pathlib import Path

import pytest
from ansible_collections.pfkube.edge.plugins.module_utils._pfsense.catalog import CATALOG
from ansible_collections.pfkube.edge.plugins.module_utils._targets import agent_bundle, live

from tests.checkout import ROOT
from tests.driving import module
from tests.integration.peering import CLUSTER_AS, FIREWALL_AS, sections, warned
from tests.integration.test_haproxy import backend, frontend, transact
from tests.lab import LabUnavailable
from tests.lab.host import BUILD, output_of

AGENT = ROOT / "agent"
FILES = sorted(str(file.relative_to(AGENT)) for file in AGENT.rglob("*.php"))
# Built into PHP, or loaded by /etc/rc.php_ini_setup in every pfSense version.
EXTENSIONS = {"Core", "standard", "date", "SPL", "pcre", "json", "openssl"}
# Called only where config_read_file() is missing.
FALLBACKS = {"parse_config"}
ROOT_ANCHOR = ". IN DS 1 8 2 " + "ab" * 32 + "\n"


@pytest.fixture
def php74():
    program = BUILD / "php74/bin/php"
    if not program.exists():
        raise LabUnavailable("PHP 7.4 is not in .build/php74: run tests/setup.sh")
    return program


@pytest.fixture
def names_in(php74, tmp_path):
    def read(code, *service):
        file = tmp_path / "agent.php"
        file.write_text("<?php\n" + code)
        found = json.loads(output_of([php74, Path(__file__).with_name("agent_names.php"), file, *service]))
        return {kind: set(names) for kind, names in found.items()}

    return read


def sent_for(*services):
    return live.script(services, {}).removesuffix(live.ENTRY_POINT)


def test_the_whole_agent_is_valid_in_the_oldest_php(php74):
    assert output_of([php74, "-r", "echo PHP_VERSION;"]).startswith("7.4.")
    assert "No syntax errors" in output_of([php74, "-l"], "<?php\n" + live.script(list(CATALOG.services.values()), {}))


@pytest.mark.parametrize("file", FILES)
def test_the_bundle_has_the_tokens_of_each_file(php74, file):
    source = re.sub(r"^require_once __DIR__ .*", "", (AGENT / file).read_text(), flags=re.MULTILINE)
    # -w prints the code without its comments and layout.
    written = output_of([php74, "-w"], source)
    assert output_of([php74, "-w"], "<?php\n" + agent_bundle.CODE[file]) == written
    assert "function" in written


@pytest.mark.parametrize("file", FILES)
def test_each_file_requires_the_parts_of_the_agent_that_it_uses(php74, file):
    used = set(re.findall(r"\bPfkube\w+|\bpfkube_\w+(?=\()", agent_bundle.CODE[file]))
    listing = "require $argv[1]; echo implode(' ', [...get_declared_classes(), ...get_defined_functions()['user']]);"
    assert used <= set(output_of([php74, "-r", listing, AGENT / file]).split())


def test_each_function_is_built_in_or_the_agents_own_or_on_the_page(names_in):
    found = names_in(sent_for(*CATALOG.services.values()))
    listed = re.findall(r"^\| `(\w+)\(\)` \|", (ROOT / "docs/pfsense-functions.md").read_text(), re.MULTILINE)
    assert sorted(found["foreign"] | found["guarded"]) == sorted(listed)
    assert found["extensions"] <= EXTENSIONS
    assert not found["unknown_constants"]


@pytest.mark.parametrize("name", CATALOG.services)
def test_each_service_declares_the_functions_that_it_cannot_do_without(names_in, name):
    found = names_in(sent_for(CATALOG.services[name]), name)
    assert found["foreign"] - found["guarded"] - FALLBACKS <= found["needs"]


def test_a_function_or_constant_of_a_newer_php_is_noticed(names_in):
    found = names_in(sent_for() + "function pfkube_newer() { return str_contains('a', FILTER_VALIDATE_BOOL); }")
    assert "str_contains" in found["foreign"]
    assert found["unknown_constants"] == {"FILTER_VALIDATE_BOOL"}


def override(firewall, name, address, **options):
    return module(firewall, "unbound_overrides", [{"name": name, "addresses": [address]}], **options)


def test_a_failed_save_on_the_secondary_is_told_of_that_node_alone(firewall, second_firewall):
    second_firewall.fault("write_fails")
    pair = {"secondary_url": second_firewall.url, "secondary_password": second_firewall.password}
    message = override(firewall, "app.example.com", "192.0.2.20", fails=True, **pair)
    assert "could not write config.xml" in message
    assert "The secondary was not changed." in message
    assert "Nothing was changed" not in message


def test_unbound_control_finds_its_keys_in_spite_of_freebsds_default_chroot(firewall):
    alone = firewall.run(["/usr/local/sbin/unbound-control", "-c", "/var/unbound/remotecontrol.conf", "status"])
    assert "/usr/local/etc/unbound/var/unbound/" in alone.stderr
    override(firewall, "app.example.com", "192.0.2.20")
    assert firewall.resolve("app.example.com") == ["192.0.2.20"]


def test_the_check_passes_with_dnssec_and_does_not_run_the_operators_python_script(firewall):
    firewall.write("/var/unbound/blocker.py", "raise RuntimeError('the script ran')\n")
    firewall.write("/var/unbound/root.key", ROOT_ANCHOR)
    firewall.php(
        "require_once 'unbound.inc'; $config['unbound'] += $data; write_config('Resolver'); unbound_generate_config();",
        {"dnssec": "", "python": "", "python_script": "blocker"},
    )
    override(firewall, "app.example.com", "192.0.2.20")
    assert firewall.resolve("app.example.com") == ["192.0.2.20"]
    whole = firewall.run(["sh", "-c", "cd /var/unbound && unbound-checkconf unbound.conf"])
    assert "bad config for python module" in whole.stderr


def test_the_records_of_kea_and_openvpn_are_respected(firewall):
    firewall.write(
        "/var/unbound/leases/leases4.conf",
        'local-data: "laptop.home.arpa. 2400 IN A 192.0.2.60"\n'
        'local-data: "60.2.0.192.in-addr.arpa. 2400 IN PTR laptop.home.arpa."\n',
    )
    firewall.write("/var/unbound/openvpn.client.192.0.2.61.conf", 'local-data: "phone.home.arpa A 192.0.2.61"\n')
    firewall.configure(lambda tree: (tree.update(dhcpbackend="kea"), tree["unbound"].update(regovpnclients="")))
    names = ("laptop.home.arpa", "phone.home.arpa", "app.example.com")
    result = module(firewall, "unbound_overrides", [{"name": name, "addresses": ["192.0.2.60"]} for name in names[1:]])
    assert [skip["name"] for skip in result["skips"]] == ["phone.home.arpa"]
    assert override(firewall, "laptop.home.arpa", "192.0.2.20")["skips"]

    module(firewall, "unbound_overrides", [{"name": "app.example.com"}], state="deleted")
    assert [firewall.resolve(name) for name in names] == [["192.0.2.60"], ["192.0.2.61"], []]
    assert firewall.resolve("60.2.0.192.in-addr.arpa", "PTR") == ["laptop.home.arpa."]


@pytest.mark.parametrize("firewall_profile", ["2.7"])
def test_a_carp_address_restarts_no_ip_alias_of_the_operators(firewall):
    theirs = {"mode": "ipalias", "interface": "lan", "uniqid": "a1", "subnet": "192.0.2.100", "subnet_bits": "24"}
    firewall.configure(lambda tree: tree.update(virtualip={"vip": [theirs]}))
    module(firewall, "virtual_ips", [{"address": "192.0.2.101", "interface": "lan", "mode": "carp", "password": "pw"}])
    assert firewall.php("$toreturn = array_map('does_vip_exist', $config['virtualip']['vip']);") == [True, True]
    assert firewall.counts()["alias_restarts"] == 0


def test_the_plan_warns_of_the_restart_that_a_stopped_staticd_causes(firewall):
    firewall.configure(
        sections(frr=[{"enable": "on", "password": "vty"}], frrbgp=[{"enable": "on", "asnum": str(FIREWALL_AS)}])
    )
    firewall.php("lab_stop('staticd');")
    result = module(firewall, "frr_peers", [{"peer": "192.0.2.11", "remote_as": CLUSTER_AS}], check=True)
    assert warned(result, "its daemon staticd is enabled and down")


@pytest.mark.parametrize("firewall_profile", ["2.7"])
def test_a_failed_haproxy_start_is_told_once_and_rendering_saves_nothing(firewall):
    transact(firewall, [backend()], [frontend()])
    firewall.fault("haproxy_start_fails", times=2)
    message = transact(firewall, [backend(retries=7)], [frontend()], fails=True)
    assert [part.count("cannot bind socket") for part in message.split("The previous config")] == [1, 1]
    assert "email_mailers" not in firewall.config_xml()


def test_a_fatal_error_leaves_the_lock_with_no_daemon_that_the_call_started(firewall, monkeypatch):
    exhaust = (
        "if (json_decode(base64_decode($pfkube_order))->operation === 'commit') $ballast = str_repeat('x', 1 << 30);"
    )
    monkeypatch.setattr(live, "ENTRY_POINT", f"{live.ENTRY_POINT} {exhaust}")
    transact(firewall, [backend()], [frontend()], timeout=30)
    assert "Allowed memory size" in firewall.read("/var/log/system.log")
    assert firewall.php("$toreturn = is_process_running('haproxy');")
    assert firewall.run(["flock", "--nonblock", "/tmp/xmlrpc.lock", "true"]).returncode == 0
