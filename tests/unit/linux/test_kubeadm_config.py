"""The line editor, judged by a real YAML parser."""

import pytest
import yaml
from ansible_collections.pfkube.edge.plugins.module_utils._linux.migration.kubeadm_config import ClusterConfiguration
from ansible_collections.pfkube.edge.plugins.module_utils._linux.system import NodeError

BEFORE = "# Mine.\nkind: InitConfiguration\ncertificateKey: abc\n---\nkind: ClusterConfiguration\n"
AFTER = "etcd:\n  local:\n    serverCertSANs:\n    - etcd.example.com\n---\nkind: KubeProxyConfiguration\n"


def edited(body):
    config = ClusterConfiguration(BEFORE + body + AFTER, "kubeadm.yaml")
    config.add_names(["API.example.com", "2001:db8:0::1", "*.example.org"])
    config.set_endpoint("https://[2001:db8::1]:443")
    return config.text()


@pytest.mark.parametrize(
    ("body", "kept"),
    [
        ("", []),
        ("apiServer: {}\n", []),
        ("apiServer:\n    timeoutForControlPlane: 4m\n", []),
        ("apiServer:\n  certSANs:\n  extraArgs:\n  - name: a\n    value: b\n", []),
        ("apiServer:\n  extraArgs:\n    certSANs: decoy\n  certSANs: []\n", []),
        ("apiServer:\n  certSANs: [a, '::1'] # Ours.\n", ["a", "::1"]),
        ('apiServer: # Ours.\n  certSANs:\n    - "a" # First.\n\n# Off.\n    - ::1\n  extraArgs: []\n', ["a", "::1"]),
        ("controlPlaneEndpoint: old.example.com\napiServer:\n  certSANs:\n  - a\n", ["a", "old.example.com"]),
        ('controlPlaneEndpoint: "[2001:db8::9]:6443" # Old.\n', ["2001:db8::9"]),
    ],
)
def test_only_the_names_and_the_endpoint_change(body, kept):
    expected = list(yaml.safe_load_all(BEFORE + body + AFTER))
    expected[1]["controlPlaneEndpoint"] = "[2001:db8::1]:443"
    expected[1].setdefault("apiServer", {})["certSANs"] = [*kept, "api.example.com", "2001:db8::1", "*.example.org"]
    text = edited(body)
    assert list(yaml.safe_load_all(text)) == expected
    assert text.startswith(BEFORE)
    assert ClusterConfiguration(text, "kubeadm.yaml").add_names(["api.example.com", "2001:DB8::1"]) == []


@pytest.mark.parametrize(
    "body",
    [
        "apiServer: {certSANs: [a]}\n",
        "apiServer:\n  <<: *shared\n",
        "apiServer:\n  certSANs: *names\n",
        "apiServer:\n  certSANs: [a,\n    b]\n",
        "apiServer:\n  certSANs:\n  - *name\n",
        "controlPlaneEndpoint:\n  old.example.com\n",
        "---\nkind: ClusterConfiguration\n",
    ],
)
def test_a_form_that_it_cannot_be_sure_of_is_refused(body):
    with pytest.raises(NodeError, match=r"kubeadm\.yaml cannot be edited"):
        edited(body)


def test_a_rollback_can_unset_the_endpoint_and_keeps_its_name():
    config = ClusterConfiguration(BEFORE + "controlPlaneEndpoint: api.example.com:6443\n", "kubeadm.yaml")
    config.set_endpoint("")
    assert list(yaml.safe_load_all(config.text()))[1] == {
        "kind": "ClusterConfiguration",
        "apiServer": {"certSANs": ["api.example.com"]},
    }
