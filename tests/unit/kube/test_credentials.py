import base64
import json
import os
import tempfile
import time

import pytest
import yaml
from ansible_collections.pfkube.edge.plugins.module_utils._schema.errors import EdgeError
from ansible_collections.pfkube.edge.plugins.plugin_utils._kube.access import Access
from ansible_collections.pfkube.edge.plugins.plugin_utils._kube.client import credentials
from ansible_collections.pfkube.edge.plugins.plugin_utils._kube.opening import open_reader

from tests.unit.kube.objects import (
    namespace,
)

SECRET = "invented-secret-token"
POD = {"KUBERNETES_SERVICE_HOST": "2001:db8::1", "KUBERNETES_SERVICE_PORT": "443"}
AWX = {"K8S_AUTH_HOST": "awx.example.com:6443/", "K8S_AUTH_API_KEY": "awx\n", "K8S_AUTH_VERIFY_SSL": "False"}


def kubeconfig(path, name, user=None, **cluster):
    config = {
        "current-context": name,
        "clusters": [{"name": name, "cluster": {"server": f"https://{name}.example.com", **cluster}}],
        "contexts": [{"name": name, "context": {"cluster": name, "user": name}}],
        "users": [{"name": name, "user": {"token": name} if user is None else user}],
    }
    path.parent.mkdir(exist_ok=True)
    path.write_text(yaml.safe_dump(config))
    return str(path)


def plugin(folder, script, **settings):
    path = folder / "plugin"
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o700)
    return {"exec": {"apiVersion": "client.authentication.k8s.io/v1", "command": "./plugin", **settings}}


def encoded(path):
    return base64.b64encode(path.read_bytes()).decode()


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """A home with three kubeconfigs, inside a pod with a service account."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(credentials, "SERVICE_ACCOUNT", str(tmp_path))
    (tmp_path / "token").write_text("pod\n")
    (tmp_path / "ca.crt").write_text("unused")
    kubeconfig(tmp_path / ".kube" / "config", "home")
    kubeconfig(tmp_path / "one", "one")
    kubeconfig(tmp_path / "two", "two")
    return {"HOME": str(tmp_path), **POD}


@pytest.fixture
def first_request(tmp_path, api, pki):
    def send(user, timeout=30, **cluster):
        cluster = {"server": api.url, "certificate-authority-data": encoded(pki.server.cert), **cluster}
        path = kubeconfig(tmp_path / "mock", "mock", user, **cluster)
        api.replies.append(namespace("kube-system", uid="abc"))
        open_reader(Access(kubeconfig=path, timeout=timeout), {"PATH": os.defpath}).cluster_id()
        return api.requests[-1]

    return send


@pytest.mark.parametrize(
    ("access", "environ", "url", "token", "verify"),
    [
        ({}, {}, "home.example.com", "home", True),
        ({"kubeconfig": "", "context": ""}, {"KUBECONFIG": "", "K8S_AUTH_HOST": ""}, "home.example.com", "home", True),
        ({}, {"KUBECONFIG": "absent:/dev/null:one:two"}, "one.example.com", "one", True),
        ({"context": "two"}, {"KUBECONFIG": "one:two"}, "two.example.com", "two", True),
        ({"kubeconfig": "~/two"}, {"KUBECONFIG": "one"}, "two.example.com", "two", True),
        ({}, {"K8S_AUTH_KUBECONFIG": "one:two", "K8S_AUTH_CONTEXT": "two"}, "two.example.com", "two", True),
        ({}, {"K8S_AUTH_API_KEY": "given"}, "home.example.com", "given", True),
        ({}, {**AWX, "KUBECONFIG": "one"}, "awx.example.com:6443", "awx", False),
        ({"validate_certs": True}, AWX, "awx.example.com:6443", "awx", True),
        ({}, {**AWX, "K8S_AUTH_VALIDATE_CERTS": "yes"}, "awx.example.com:6443", "awx", True),
        ({}, {"K8S_AUTH_VALIDATE_CERTS": "no"}, "home.example.com", "home", False),
        ({"kubeconfig": "one"}, AWX, "one.example.com", "one", True),
        ({"in_cluster": True}, AWX, "[2001:db8::1]:443", "pod", True),
    ],
)
def test_which_cluster_is_chosen(home, access, environ, url, token, verify):
    server = credentials.find_server(Access(**access), {**home, **environ})
    assert (server.url, server.authorization, server.verify) == (f"https://{url}", f"Bearer {token}", verify)


@pytest.mark.parametrize(
    ("access", "environ", "message"),
    [
        ({}, {"KUBECONFIG": "absent"}, "No cluster to read.*pfsense_in_cluster"),
        ({}, {"KUBECONFIG": "/dev/null"}, "no current context"),
        ({"kubeconfig": "absent"}, {}, "absent cannot be read"),
        ({"kubeconfig": f"users:\n- token: {SECRET}"}, {}, "not its content"),
        ({"context": "typo"}, {}, "no context named 'typo'.*: home"),
        ({"in_cluster": True}, {"KUBERNETES_SERVICE_HOST": ""}, "not a pod"),
        ({"in_cluster": True, "kubeconfig": "one"}, {}, "only one"),
        ({}, {**AWX, "K8S_AUTH_VERIFY_SSL": "ture"}, "K8S_AUTH_VERIFY_SSL is 'ture'"),
        ({"host": f"https://admin:{SECRET}@k8s.example.com"}, {}, "not a plain URL"),
        ({"host": "http://k8s.example.com", "api_key": SECRET}, {}, "unencrypted"),
        ({"host": "k8s.example.com", "api_key": f"{SECRET}\nmore"}, {}, "line break"),
        ({"ca_cert": "token"}, {}, "not a PEM certificate"),
        ({"client_cert": "token", "client_key": f"-----BEGIN\n{SECRET}"}, {}, "client key file given cannot be read"),
        ({"client_cert": "token"}, {}, "matching PEM pair"),
        ({"proxy": f"ftp://user:{SECRET}@proxy.example.com"}, {}, "proxy .* not a valid URL"),
        ({}, {"K8S_AUTH_VALIDATE_CERTS": "ture"}, "K8S_AUTH_VALIDATE_CERTS is 'ture'"),
        ({}, {"K8S_AUTH_IMPERSONATE_GROUPS": "readers"}, "no user"),
        ({"impersonate_user": "reader\nmore"}, {}, "line break"),
        ({"timeout": 0}, {}, "timeout is 0"),
    ],
)
def test_bad_settings_are_refused_before_any_request(home, access, environ, message):
    with pytest.raises(EdgeError, match=message) as caught:
        open_reader(Access(**access), {**home, **environ})
    assert SECRET not in str(caught.value)


@pytest.mark.parametrize(
    ("host", "no_proxy", "used"),
    [
        ("k8s.example.com", "", True),
        ("k8s.example.com", "ample.com", True),
        ("k8s.example.com", "a.example, .example.com", False),
        ("k8s.example.com:6443", "k8s.example.com:6443", False),
        ("192.0.2.10", "192.0.2.0/24", False),
        ("192.0.2.10", "*", False),
        ("127.0.0.1", "", False),
    ],
)
def test_the_general_proxy(host, no_proxy, used):
    server = credentials.find_server(Access(host=host), {"https_proxy": "proxy.example:3128", "NO_PROXY": no_proxy})
    assert server.proxy == ("http://proxy.example:3128" if used else "")


@pytest.mark.parametrize(
    "names", [("CA_CERT", "CLIENT_CERT", "CLIENT_KEY"), ("SSL_CA_CERT", "CERT_FILE", "KEY_FILE")], ids=" ".join
)
def test_certificates_from_the_environment_under_either_name(api, pki, names):
    files = zip(names, (pki.server.cert, pki.client.cert, pki.client.key), strict=True)
    api.replies.append(namespace("kube-system", uid="abc"))
    open_reader(
        Access(), {"K8S_AUTH_HOST": api.url, **{f"K8S_AUTH_{name}": str(path) for name, path in files}}
    ).cluster_id()
    assert api.requests[0].client == "client"


@pytest.mark.parametrize(
    ("access", "environ", "wanted"),
    [
        ({"kubeconfig": "as"}, {"USER": "env", "GROUPS": "a, b,"}, ["env", "a", "b"]),
        ({"kubeconfig": "as"}, {"USER": "env"}, ["env"]),
        ({"kubeconfig": "as"}, {"GROUPS": "a"}, ["file", "a"]),
        ({"in_cluster": True}, {"USER": "env"}, ["env"]),
        ({"impersonate_user": "option", "impersonate_groups": ["c"]}, {"USER": "env", "GROUPS": "a"}, ["option", "c"]),
    ],
)
def test_impersonation_is_laid_over_any_cluster(home, tmp_path, access, environ, wanted):
    kubeconfig(tmp_path / "as", "as", {"token": "t", "as": "file", "as-groups": ["admins"]})
    given = {**home, **AWX, **{f"K8S_AUTH_IMPERSONATE_{name}": value for name, value in environ.items()}}
    assert [value for _header, value in credentials.find_server(Access(**access), given).impersonation] == wanted


def test_a_kubeconfigs_credentials_stay_off_plain_http(tmp_path):
    path = kubeconfig(tmp_path / "plain", "plain", {"token": SECRET}, server="http://k8s.example.com:8001")
    server = credentials.find_server(Access(kubeconfig=path), {})
    assert (server.url, server.authorization) == ("http://k8s.example.com:8001", "")


def test_paths_are_relative_to_the_kubeconfig(tmp_path):
    path = kubeconfig(tmp_path / "sub" / "config", "one", {"tokenFile": "token"}, **{"certificate-authority": "ca"})
    (tmp_path / "sub" / "token").write_text("beside\n")
    (tmp_path / "sub" / "ca").write_text("the CA")
    server = credentials.find_server(Access(kubeconfig=path), {})
    assert (server.authorization, server.ca) == ("Bearer beside", b"the CA")


def test_a_client_certificate_works_twice_and_leaves_no_key_behind(tmp_path, monkeypatch, pki, first_request):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    user = {"client-certificate-data": encoded(pki.client.cert), "client-key-data": encoded(pki.client.key)}
    assert [first_request(user).client, first_request(user).client] == ["client", "client"]
    assert list(scratch.iterdir()) == []


def test_server_name_and_impersonation(api, first_request):
    cluster = {"server": f"https://localhost:{api.server_port}", "tls-server-name": "api.example.com"}
    headers = first_request({"token": "t", "as": "reader", "as-groups": ["a", "b"]}, **cluster).headers
    assert (headers["Impersonate-User"], headers.get_all("Impersonate-Group")) == ("reader", ["a", "b"])


def test_an_exec_plugin_gives_a_token(tmp_path, api, first_request):
    script = """echo "$KUBERNETES_EXEC_INFO" > info; printf '{"status": {"token": "%s-%s"}}' "$1" "$REALM" """
    user = plugin(tmp_path, script, args=["login"], env=[{"name": "REALM", "value": "lab"}], provideClusterInfo=True)
    assert first_request(user).headers["Authorization"] == "Bearer login-lab"
    assert json.loads((tmp_path / "info").read_text())["spec"]["cluster"]["server"] == api.url


def test_an_exec_plugin_gives_a_certificate(tmp_path, pki, first_request):
    status = {"clientCertificateData": pki.client.cert.read_text(), "clientKeyData": pki.client.key.read_text()}
    (tmp_path / "reply").write_text(json.dumps({"status": status}))
    assert first_request(plugin(tmp_path, "cat reply")).client == "client"


@pytest.mark.parametrize(
    ("script", "settings", "message"),
    [
        (f"echo 'session over: {SECRET}' >&2; exit 3", {}, r"failed with status 3 \(session over: \*\*\*\)"),
        (f"echo {SECRET}", {}, "printed no ExecCredential"),
        ("echo '{\"status\": {}}'", {}, "printed no ExecCredential"),
        ("", {"command": "./absent"}, "absent cannot be started"),
        ("", {"command": None}, "exec.command is missing"),
    ],
)
def test_a_failing_exec_plugin_is_not_anonymous_access(tmp_path, api, first_request, script, settings, message):
    with pytest.raises(EdgeError, match=message) as caught:
        first_request(plugin(tmp_path, script, **settings))
    assert SECRET not in str(caught.value)
    assert api.requests == []


def test_an_exec_plugin_cannot_hang_the_run(tmp_path, first_request):
    with pytest.raises(EdgeError, match=r"did not finish in 0\.1 seconds"):
        first_request(plugin(tmp_path, "exec sleep 30"), timeout=0.1)


@pytest.mark.parametrize(
    ("user", "message"),
    [
        ({"auth-provider": {"name": "retired"}}, "gave no token"),
        ({"client-key-data": SECRET}, "cannot be loaded"),
        ({"client-certificate-data": "!"}, "cannot be loaded"),
        ({"tokenFile": "absent"}, "absent cannot be read"),
        ([SECRET], "user must be a mapping"),
    ],
)
def test_an_unusable_user_is_not_anonymous_access(first_request, user, message):
    with pytest.raises(EdgeError, match=message) as caught:
        first_request(user)
    assert SECRET not in str(caught.value)


def test_an_oidc_token_that_is_still_valid(first_request):
    claims = base64.urlsafe_b64encode(json.dumps({"exp": int(time.time()) + 3600}).encode()).decode().rstrip("=")
    user = {"auth-provider": {"name": "oidc", "config": {"id-token": f"e30.{claims}.c2ln"}}}
    assert first_request(user).headers["Authorization"] == f"Bearer e30.{claims}.c2ln"
