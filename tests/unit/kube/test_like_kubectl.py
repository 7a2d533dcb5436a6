"""Kubeconfigs that kubectl accepts. Each test runs with our client, and with kubectl itself where it is installed."""

import base64
import json
import os
import re
import subprocess
import time
from types import SimpleNamespace

import pytest
import yaml
from ansible_collections.pfkube.edge.plugins.module_utils._schema.errors import EdgeError
from ansible_collections.pfkube.edge.plugins.plugin_utils._kube.access import Access
from ansible_collections.pfkube.edge.plugins.plugin_utils._kube.opening import open_reader
from cryptography.hazmat.primitives import serialization

from tests.lab.host import LabUnavailable, kube_program
from tests.unit.kube.conftest import certified
from tests.unit.kube.objects import namespace
from tests.unit.kube.proxies import http_connect, proxy, socks5
from tests.unit.kube.test_credentials import encoded, kubeconfig, plugin

ABSENT_PLUGIN = {"apiVersion": "client.authentication.k8s.io/v1beta1", "command": "./absent"}
JSON = {"Content-Type": "application/json"}


def with_kubectl(path, environ):
    try:
        program = kube_program("kubectl")
    except LabUnavailable as error:
        pytest.skip(str(error))
    argv = [program, "--kubeconfig", path, "get", "--raw", "/api/v1/namespaces/kube-system"]
    done = subprocess.run(argv, env=environ, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=60)
    if done.returncode:
        raise EdgeError(done.stderr)
    return json.loads(done.stdout)["metadata"]["uid"]


def with_ours(path, environ):
    return open_reader(Access(kubeconfig=path), environ).cluster_id()


@pytest.fixture(params=[with_ours, with_kubectl], ids=["ours", "kubectl"])
def read(request, tmp_path, api, pki):
    """Reads one object, and gives the request as the server saw it."""

    def read(user=None, **cluster):
        cluster = {"server": api.url, "certificate-authority-data": encoded(pki.server.cert), **cluster}
        path = kubeconfig(tmp_path / "config", "mock", user, **cluster)
        api.replies.append(namespace("kube-system", uid="abc"))
        assert request.param(path, {"PATH": f"{tmp_path}:{os.defpath}", "HOME": str(tmp_path)}) == "abc"
        return api.requests[-1]

    return read


@pytest.fixture
def chain(tmp_path, api):
    """The server has a certificate from an intermediate CA, and sends both."""
    root = certified(tmp_path, "root", is_ca=True)
    middle, sibling = (certified(tmp_path, name, root, is_ca=True) for name in ("middle", "sibling"))
    leaf = certified(tmp_path, "leaf", middle)
    (tmp_path / "chain").write_bytes(leaf.cert.read_bytes() + middle.cert.read_bytes())
    api.tls.load_cert_chain(tmp_path / "chain", leaf.key)
    return {"root": root, "middle": middle, "sibling": sibling, "leaf": leaf}


@pytest.mark.parametrize("trusted", ["root", "middle", "leaf"])
def test_any_certificate_of_the_chain_can_be_the_ca(read, chain, trusted):
    assert read(**{"certificate-authority-data": encoded(chain[trusted].cert)}).path.endswith("kube-system")


def test_another_ca_under_the_same_root_is_not_enough(read, api, chain):
    with pytest.raises(EdgeError, match="certificate"):
        read(**{"certificate-authority-data": encoded(chain["sibling"].cert)})
    assert api.requests == []


def test_a_ca_bundle_may_hold_other_things(read, pki):
    damaged = b"-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n"
    parts = ["# Zürich\n".encode(), damaged, pki.stranger.key.read_bytes(), pki.server.cert.read_bytes()]
    bundle = base64.encodebytes(b"".join(parts).replace(b"\n", b"\r\n")).decode()
    assert read(**{"certificate-authority-data": bundle}).path.endswith("kube-system")


@pytest.mark.parametrize(
    ("user", "header"),
    [
        ({"token": "inline", "tokenFile": "renewed"}, "Bearer renewed"),
        ({"token": "inline", "tokenFile": "absent"}, "Bearer inline"),
        ({"token": "inline", "tokenFile": "empty"}, "Bearer inline"),
        ({"token": "inline", "exec": ABSENT_PLUGIN}, "Bearer inline"),
        ({"username": "zoë", "password": "b:c", "exec": ABSENT_PLUGIN}, "Basic em/DqzpiOmM="),
        ({"username": "a"}, "Basic YTo="),
    ],
)
def test_the_choice_among_credentials(read, tmp_path, user, header):
    (tmp_path / "renewed").write_text("renewed\n")
    (tmp_path / "empty").touch()
    assert read(user).headers["Authorization"] == header


def test_a_client_certificate_needs_no_plugin(read, pki):
    user = {"client-certificate": str(pki.client.cert), "client-key": str(pki.client.key), "exec": ABSENT_PLUGIN}
    assert read(user).client == "client"


@pytest.mark.parametrize(("form", "label"), [("PKCS8", b"ED25519 PRIVATE KEY"), ("TraditionalOpenSSL", b"PRIVATE KEY")])
def test_a_key_is_read_whatever_its_label_says(read, pki, form, label):
    form = getattr(serialization.PrivateFormat, form)
    key = pki.client.private.private_bytes(serialization.Encoding.PEM, form, serialization.NoEncryption())
    relabelled = base64.b64encode(re.sub(rb"(EC )?PRIVATE KEY", label, key)).decode()
    assert read({"client-certificate": str(pki.client.cert), "client-key-data": relabelled}).client == "client"


@pytest.mark.parametrize("key", ["server", "tls-server-name"])
def test_a_servers_name_may_end_in_a_dot(read, api, key):
    with proxy(http_connect, api.server_address) as between:
        cluster = {"proxy-url": f"http://127.0.0.1:{between.server_address[1]}"}
        cluster[key] = "https://api.example.com.:6443" if key == "server" else "api.example.com."
        assert read(**cluster).path.endswith("kube-system")


def test_a_plugin_may_answer_in_yaml(read, tmp_path):
    reply = r"apiVersion: client.authentication.k8s.io/v1\nkind: ExecCredential\nstatus:\n  token: plain\n"
    assert (
        read(plugin(tmp_path, f"printf '{reply}'", interactiveMode="Never")).headers["Authorization"] == "Bearer plain"
    )


def test_a_plugin_is_found_on_our_path_and_runs_with_its_own(read, tmp_path):
    reply = {"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential", "status": {"token": "%s"}}
    settings = {"command": "plugin", "env": [{"name": "PATH", "value": "/own"}], "interactiveMode": "Never"}
    user = plugin(tmp_path, f"printf '{json.dumps(reply)}' $PATH", **settings)
    assert read(user).headers["Authorization"] == "Bearer /own"


def test_every_part_of_an_impersonation_is_sent(read):
    user = {"token": "t", "as": "zoë", "as-uid": "7", "as-user-extra": {"example.com/scopes": ["view", "list"]}}
    headers = read(user).headers
    assert (headers["Impersonate-User"].encode("latin-1").decode(), headers["Impersonate-Uid"]) == ("zoë", "7")
    assert headers.get_all("Impersonate-Extra-example.com%2Fscopes") == ["view", "list"]


@pytest.mark.parametrize("scheme", ["http", "https", "socks5"])
def test_a_proxy_is_given_the_name_and_its_login(read, api, scheme):
    if scheme == "socks5":
        pytest.importorskip("socks", reason="PySocks is missing: install requirements.txt.")
    handshake = socks5 if scheme == "socks5" else http_connect
    with proxy(handshake, api.server_address, api.tls if scheme == "https" else None) as between:
        url = f"{scheme}://a:b%40c@127.0.0.1:{between.server_address[1]}"
        headers = read(server="https://api.example.com:6443", **{"proxy-url": url}).headers
    assert set(between.seen) == {("api.example.com:6443", "a:b@c")}
    assert (headers["Authorization"], headers["Proxy-Authorization"]) == ("Bearer mock", None)


def test_a_proxys_login_can_come_from_the_environment(api, pki):
    api.replies.append(namespace("kube-system", uid="abc"))
    with proxy(http_connect, api.server_address) as between:
        access = Access(host=api.url, ca_cert=str(pki.server.cert), proxy=f"127.0.0.1:{between.server_address[1]}")
        open_reader(access, {"K8S_AUTH_PROXY_HEADERS_PROXY_BASIC_AUTH": "a:b"}).cluster_id()
    assert [login for _target, login in between.seen] == ["a:b"]


@pytest.mark.parametrize("client", [with_ours, with_kubectl], ids=["ours", "kubectl"])
@pytest.mark.parametrize(("scheme", "user"), [("http://", "undefined"), ("", "")])
def test_the_kubeconfig_for_kubectl_proxy(tmp_path, api, client, scheme, user):
    api.tls = SimpleNamespace(wrap_socket=lambda connection, server_side: connection)
    config = {
        "current-context": "proxy",
        "clusters": [{"name": "proxy", "cluster": {"server": f"{scheme}127.0.0.1:{api.server_port}"}}],
        "contexts": [{"name": "proxy", "context": {"cluster": "proxy", "user": user}}],
    }
    (tmp_path / "config").write_text(json.dumps(config))
    api.replies.append(namespace("kube-system", uid="abc"))
    assert client(str(tmp_path / "config"), {"HOME": str(tmp_path)}) == "abc"


def jwt(expires):
    return f"e30.{base64.urlsafe_b64encode(json.dumps({'exp': expires}).encode()).decode().rstrip('=')}.c2ln"


@pytest.mark.parametrize("stored", [{"id-token": jwt(2)}, {}], ids=["expired", "missing"])
def test_an_oidc_token_is_renewed_without_a_client_secret_and_saved(read, api, pki, tmp_path, stored):
    fresh = jwt(int(time.time()) + 3600)
    tokens = {"access_token": "a", "token_type": "Bearer", "id_token": fresh, "refresh_token": "second"}
    api.replies += [(200, {"token_endpoint": f"{api.url}/token"}, JSON), (200, tokens, JSON)]
    config = {"idp-issuer-url": api.url, "idp-certificate-authority": str(pki.server.cert), "client-id": "kubernetes"}
    user = {"auth-provider": {"name": "oidc", "config": {**config, **stored, "refresh-token": "first"}}}
    assert read(user).headers["Authorization"] == f"Bearer {fresh}" and api.posted["refresh_token"] == "first"
    saved = yaml.safe_load((tmp_path / "config").read_text())["users"][0]["user"]["auth-provider"]["config"]
    assert saved == {**config, "id-token": fresh, "refresh-token": "second"}


def test_an_oidc_issuer_is_verified_also_without_its_own_ca(read, api):
    config = {"idp-issuer-url": api.url, "client-id": "kubernetes", "id-token": jwt(2), "refresh-token": "first"}
    with pytest.raises(EdgeError):
        read({"auth-provider": {"name": "oidc", "config": config}})
    assert api.requests == []
