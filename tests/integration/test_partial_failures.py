"""A run that fails after making its other changes still tells all that it did."""

from tests.driving import feature_roles, manifest_file, playbook, sync, variables
from tests.integration.test_ha_pair import pair_up
from tests.manifests import ingress

MANY = [ingress(f"app{n}") for n in range(8)]
LATER = [MANY[0], ingress("new")]


def test_a_feature_role_shows_its_summary_and_leaves_its_result_before_it_fails(firewall, tmp_path):
    sync(firewall, MANY, dns_enabled=True)
    tell = {"ansible.builtin.debug": {"msg": "added {{ pfsense_sync_result.artifact.prod.counts.added }} in all"}}
    tasks = [{"block": feature_roles("dns"), "always": [tell]}]
    given = variables(firewall, manifests=manifest_file(tmp_path / "objects.json", LATER))
    played = playbook(tasks, given, "--diff", fails=True, ANSIBLE_SHOW_CUSTOM_STATS="1")
    assert "pfsense_allow_mass_delete" in played.text
    assert "+ DNS name new.example.com" in played.text.partition("Summary]")[2]
    assert "+name: new.example.com" in played.text
    assert "added 1 in all" in played.text
    stats = played.text.partition("CUSTOM STATS")[2]
    assert '"added": 1' in stats and '"pfkube_edge_failure": "other"' in stats
    assert firewall.resolve("new.example.com") == firewall.resolve("app7.example.com") == ["192.0.2.50"]


def test_both_nodes_of_a_pair_get_their_other_changes(firewall, second_firewall):
    pair_up(firewall, second_firewall, dns=False)
    pair = {"dns_enabled": True, "secondary_url": second_firewall.url, "secondary_password": second_firewall.password}
    sync(firewall, MANY, **pair)
    assert sync(firewall, LATER, fails=True, **pair).count("pfsense_allow_mass_delete") == 1
    for node in (firewall, second_firewall):
        assert node.resolve("new.example.com") == node.resolve("app7.example.com") == ["192.0.2.50"]

    sync(firewall, LATER, dns_enabled=True, allow_mass_delete=True)
    assert sync(firewall, LATER, fails=True, **pair).startswith("On the secondary: ")
