# SPDX-License-Identifier: GPL-3.0-or-later
"""Runs a kubeconfig's credential plugin."""

from __future__ import annotations

import base64
import json
import os
import re
import shutil
import subprocess
from collections.abc import Mapping

from ....module_utils._schema.errors import EdgeError
from ..documents import parse
from ..kinds import Raw
from ..place import Place
from .server import read_file

_CLUSTER_KEYS = ("server", "tls-server-name", "insecure-skip-tls-verify", "certificate-authority-data", "proxy-url")
_TOKEN_LIKE = re.compile(r"[\w.+=~/-]{20,}")


def run_plugin(config: object, cluster: Raw, folder: str, environ: Mapping[str, str], timeout: float) -> Raw:
    """Returns the plugin's credentials as the settings of a kubeconfig user."""
    plugin = Place(config, "exec")
    command, version = plugin["command"].required().text(), plugin["apiVersion"].required().text()
    arguments = [argument.text() for argument in plugin["args"].each()]
    variables = {item["name"].text(): item["value"].text() for item in plugin["env"].each()}
    spec: Raw = {"interactive": False}
    if plugin["provideClusterInfo"].flag():
        spec["cluster"] = _cluster_info(cluster)
    what = f"The kubeconfig's exec plugin {command}".strip()
    if plugin.problems:
        raise EdgeError(f"{what} is malformed: {plugin.problems[0]}.", "Correct the kubeconfig.")
    request = json.dumps({"apiVersion": version, "kind": "ExecCredential", "spec": spec})
    try:
        done = subprocess.run(
            [_program(command, folder, environ), *arguments],
            env={**environ, **variables, "KUBERNETES_EXEC_INFO": request},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=timeout,
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise EdgeError(
            f"{what} did not finish in {timeout:g} seconds.",
            "It cannot ask questions here, so log in with kubectl first.",
        ) from None
    except (OSError, ValueError) as error:
        cause = error.strerror if isinstance(error, OSError) else "its arguments or variables are not valid"
        raise EdgeError(f"{what} cannot be started: {cause}.", "Install it where Ansible runs, on the PATH.") from None
    if done.returncode:
        said = _last_words(done.stderr, [*arguments, *variables.values()])
        raise EdgeError(
            f"{what} failed with status {done.returncode}{said}.", "Run kubectl to see why, and log in again."
        )
    return _credentials(done.stdout, what)


def _program(command: str, folder: str, environ: Mapping[str, str]) -> str:
    if os.sep in command:
        return os.path.join(folder, command)
    # On our PATH, as kubectl does. The plugin's variables may give it another.
    return shutil.which(command, path=environ.get("PATH")) or command


def _cluster_info(cluster: Raw) -> Raw:
    info = {key: cluster[key] for key in _CLUSTER_KEYS if key in cluster}
    if "certificate-authority" in cluster and "certificate-authority-data" not in cluster:
        info["certificate-authority-data"] = _base64(read_file(cluster["certificate-authority"], "Kubernetes CA"))
    for extension in Place(cluster)["extensions"].each():
        if extension["name"].text() == "client.authentication.k8s.io/exec":
            info["config"] = extension["extension"].value
    return info


def _last_words(stderr: bytes, given: list[str]) -> str:
    """The plugin's last line, without what it was given and what could be a token."""
    line = stderr.decode(errors="replace").strip().rpartition("\n")[2]
    for value in given:
        secret = value.partition("=")[2] if value.startswith("-") else value
        if len(secret) >= 6:
            line = line.replace(secret, "***")
    return f" ({_TOKEN_LIKE.sub('***', line)[:200]})" if line else ""


def _credentials(output: bytes, what: str) -> Raw:
    try:
        status = Place(parse(output.decode(), what)[0])["status"]
    except (EdgeError, ValueError, IndexError):
        status = Place(None)
    token, cert, key = (status[name].text() for name in ("token", "clientCertificateData", "clientKeyData"))
    found = {"token": token} if token else {}
    if cert and key:
        found |= {"client-certificate-data": _base64(cert.encode()), "client-key-data": _base64(key.encode())}
    if not found:
        raise EdgeError(
            f"{what} printed no ExecCredential with a token or certificate.", "Check that kubectl can use it."
        )
    return found


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()
