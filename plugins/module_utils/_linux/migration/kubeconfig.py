# SPDX-License-Identifier: GPL-3.0-or-later
"""Kubeconfigs as kubeadm and kubectl write them. Hosts have no YAML library, and an edit changes only the URL."""

from __future__ import annotations

import base64
import re
from pathlib import Path

from ..system import NodeError, read


def _values(text: str, key: str) -> list[re.Match[str]]:
    return list(re.finditer(rf"""^[ \t-]*{key}:[ \t]+["']?([^\s"']+)""", text, re.MULTILINE))


def servers(text: str) -> list[str]:
    return [match[1] for match in _values(text, "server")]


def with_server(text: str, url: str) -> str:
    start, end = _values(text, "server")[0].span(1)
    return text[:start] + url + text[end:]


class Kubeconfig:
    def __init__(self, path: Path) -> None:
        if not path.exists():
            raise NodeError(
                f"{path} does not exist. Check that this host has joined the cluster, "
                "or set apiserver_endpoint_config_dir."
            )
        self.path, self.text = path, read(path)
        found = servers(self.text)
        if len(found) != 1:
            raise NodeError(
                f"{path} has {len(found)} `server:` lines, and only one can be handled. "
                "Reduce it to one cluster with `kubectl config view --minify --raw`, or edit it yourself."
            )
        self.server = found[0]

    def pem(self, key: str) -> str:
        """A certificate or key, whether embedded or in a file."""
        for match in _values(self.text, f"{key}-data"):
            try:
                return base64.b64decode(match[1], validate=True).decode("ascii")
            except ValueError:
                raise NodeError(f"{self.path}: {key}-data is not PEM text in base64. Restore the file.") from None
        for match in _values(self.text, key):
            return read(self.path.parent / match[1])
        raise NodeError(f"{self.path} has no {key}. Only kubeconfigs with certificates, as kubeadm makes, are handled.")
