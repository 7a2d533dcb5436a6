"""Plays on a kubespray inventory, with a config file for a firewall."""

import json

import yaml

from tests.driving import playbook, variables
from tests.inventories import EXTERNAL, NAME, VIP, build_endpoint, inventory
from tests.lab.image import first_config
from tests.unit.kubespray.test_endpoints import CASES


def test_the_filter_evaluates_an_inventory_with_templates(tmp_path):
    case = CASES["kube_vip"]
    # As in kubespray's sample inventory: only kubespray's own plays can evaluate it.
    sample = {"kube_apiserver_ip": "{{ kube_service_subnets.split(',') | first | ansible.utils.ipaddr(1) }}"}
    hosts = {host: {**own, **case["facts"][host]} for host, own in case["host_vars"].items()}
    groups = {group: {"hosts": dict.fromkeys(names)} for group, names in case["groups"].items()}
    (tmp_path / "hosts.json").write_text(
        json.dumps({"all": {"vars": {**case["vars"], **sample}, "hosts": hosts, "children": groups}})
    )
    tasks = [{"assert": {"that": "hostvars | pfkube.edge.kubespray_endpoints(groups) == expected"}}]
    assert (
        "All assertions passed" in playbook(tasks, {"expected": case["expected"]}, "-i", tmp_path / "hosts.json").text
    )


def test_the_group_vars_file_is_written_and_then_read(tmp_path):
    backup = tmp_path / "config.xml"
    backup.write_text(first_config(moved_gui=True))
    given = inventory({})
    groups = {
        group: {"hosts": {host: given["hostvars"][host] for host in hosts}} for group, hosts in given["groups"].items()
    }
    (tmp_path / "hosts.json").write_text(json.dumps(groups))
    file = tmp_path / "group_vars/all/endpoint.yml"
    settings = {"interface": "lan", "address": VIP, "name": NAME, "vip_mode": "carp", "carp_password": "hunter2"}
    settings |= {"group_vars_file": "group_vars/all/endpoint.yml", "extra_ports": [9345]}
    extra = variables(backup, **{f"apiserver_{name}": value for name, value in settings.items()})

    def play(*arguments):
        return playbook("pfkube.edge.apiserver", extra, "-i", tmp_path / "hosts.json", "--diff", *arguments)

    checked = play("--check", "-vvvv")
    assert f"+apiserver_loadbalancer_domain_name: {NAME}" in checked.output and not file.exists()
    assert "hunter2" not in checked.output
    assert "kubespray does not use" in play().text
    assert yaml.safe_load(file.read_text()) == {**EXTERNAL, "loadbalancer_apiserver_localhost": False}
    again = play()
    assert again.changed == 0 and "kubespray does not use" not in again.text

    file.write_text("kube_version: 1.34.3\n")
    assert "would be lost" in build_endpoint(backup, group_vars_file=str(file), fails=True)
