# SPDX-License-Identifier: GPL-3.0-or-later
"""The variables that make kubespray use an endpoint, and the file that keeps them."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import yaml

from ...module_utils._linux.atomic import replace_file
from ...module_utils._schema.errors import EdgeError
from .computed import LOCAL
from .inventory import BALANCER, NAME, Endpoint

HEADER = "# Written by pfkube.edge.pfsense_apiserver, which replaces any edit.\n"


def kubespray_variables(endpoint: Endpoint) -> dict[str, Any]:
    """All explicit, as the defaults differ between kubespray's releases."""
    if ":" in endpoint["address"] and not endpoint["name"]:
        raise EdgeError(
            f"kubespray cannot use the IPv6 endpoint {endpoint['address']} without a name. Set pfsense_apiserver_name."
        )
    return {
        BALANCER: {"address": endpoint["address"], "port": endpoint["port"]},
        NAME: endpoint["name"] or endpoint["address"],
        LOCAL: False,
    }


def render(endpoint: Endpoint) -> str:
    return f"---\n{HEADER}{yaml.safe_dump(kubespray_variables(endpoint), sort_keys=False)}"


def read_own(path: Path) -> str:
    """The file's text, or "" if there is none yet. Refuses a file that a person wrote."""
    try:
        content = path.read_text(errors="replace")
    except FileNotFoundError:
        return ""
    except OSError as error:
        raise EdgeError(f"{path} cannot be read ({error.strerror}). Check pfsense_apiserver_group_vars_file.") from None
    if content.strip() and HEADER not in content:
        raise EdgeError(
            f"{path} was not written by this role, and would be lost. Give pfsense_apiserver_group_vars_file a file "
            "of its own, such as group_vars/all/pfsense_endpoint.yml."
        )
    return content


def write(path: Path, content: str) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        replace_file(path, content.encode(), 0o644)
    except OSError as error:
        raise EdgeError(f"{path} cannot be written ({error.strerror}). Check that its folder is writable.") from None
