"""The checks before a migration, and the API servers' new certificates."""

import json
import re

from tests.integration.migration.runs import directly
from tests.integration.migration.site import (
    CERTIFICATE,
    CONFIGMAPS,
    NEW_NAME,
    OLD_NAME,
    endpoints,
    instead_of,
    sans,
    serves,
    state,
)
from tests.lab.kubeadm import CONFIG
from tests.nodes import step


def test_preflight_refuses_what_would_fail_later(site):
    first, before = site.control_plane[0], state(site)
    with site.new_path.down():
        assert "does not work from this host" in step(site.inventory, site.worker, "preflight", timeout=1, fails=True)
    assert "is not on this host" in step(site.inventory, first, "preflight", kubeadm="absent", fails=True)
    assert "apiserver_endpoint_cert_dir" in step(site.inventory, first, "preflight", cert_dir="/srv", fails=True)
    first.run(["mv", f"{CONFIG}/ssl/ca.key", "/root"], check=True)
    try:
        for name in ("preflight", "certificates"):
            assert "Do not make a new CA" in step(site.inventory, first, name, fails=True)
    finally:
        first.run(["mv", "/root/ca.key", f"{CONFIG}/ssl"], check=True)
    assert state(site) == before


def test_a_certificate_that_lost_a_name_is_not_installed(site):
    first, before = site.control_plane[0], state(site)
    instead_of(first, "kubeadm", 'sed -i "/- localhost/d" "$6"; exec /usr/local/bin/kubeadm "$@"')
    assert "a certificate without localhost" in step(site.inventory, first, "certificates", fails=True)
    assert state(site) == before


def test_a_certificate_that_is_not_loaded_is_taken_back(site):
    first = site.control_plane[0]
    first.run(["cp", "-a", f"{CONFIG}/ssl", "/root/unwatched"], check=True)
    options = {"cert_dir": "/root/unwatched", "timeout": 2, "apiserver_restart_command": "systemctl stop apiserver"}
    assert "previous certificate and key are back" in step(site.inventory, first, "certificates", fails=True, **options)
    assert first.actions() == ["stop apiserver"]
    for name in ("apiserver.crt", "apiserver.key"):
        assert first.read(f"/root/unwatched/{name}") == first.read(f"{CONFIG}/ssl/{name}")


def test_a_run_cut_between_key_and_certificate_is_finished(site):
    first = site.control_plane[0]
    first.write(f"{CONFIG}/ssl/apiserver.key", first.read(f"{CONFIG}/ssl/front-proxy-client.key"))
    step(site.inventory, first, "certificates", extra_sans="*.example.org, 2001:DB8::41")
    assert all(serves(site, first, name) for name in (OLD_NAME, NEW_NAME, "a.example.org", "2001:db8::41"))
    issued = first.read(CERTIFICATE)
    step(site.inventory, first, "certificates", extra_sans="b.example.org,2001:db8:0::41")
    assert first.read(CERTIFICATE) == issued


def test_nothing_is_switched_while_a_server_lacks_the_name(site):
    first = site.control_plane[0]
    before = endpoints(site)
    for name in ("configmaps", "kubelets", "workloads", "kubeconfigs"):
        assert "is left as it is" in step(site.inventory, first, name, timeout=1, fails=True)
    step(site.inventory, first, "certificates")
    message = step(site.inventory, site.worker, "", timeout=1, fails=True)
    assert "The API server of cp2" in message
    assert f"for {NEW_NAME}" in message
    assert endpoints(site) == before


def test_kubesprays_variable_keeps_names_that_the_configmap_lacks(site):
    second = site.control_plane[1]
    step(site.inventory, second, "certificates", extra_sans="late.example.com")
    site.kubeadm("upload-config", "kubeadm")
    assert "late.example.com" not in str(site.request("GET", CONFIGMAPS["kubeadm-config"])["data"])

    outcome = directly(site, supplementary_addresses_in_ssl_keys=["planned.example.com"])

    printed = json.loads(re.search(r"supplementary_addresses_in_ssl_keys: (\[.*?\])", outcome.text)[1])
    assert set(printed) == {*sans(site.nodes[0]), *sans(second), "planned.example.com"}
    assert {"late.example.com", OLD_NAME, NEW_NAME} <= set(printed)
