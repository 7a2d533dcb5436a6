# SPDX-License-Identifier: GPL-3.0-or-later
"""Converts the settings of kubernetes-pfsense-controller."""

from __future__ import annotations

DOCUMENTATION = r"""
name: kpc_variables
short_description: Turn the config of kubernetes-pfsense-controller into variables
version_added: 0.1.0
author: The pfkube.edge maintainers
description:
  - Gives the C(pfsense_*) variables that publish what kubernetes-pfsense-controller (kpc) did.
  - PHP regular expressions are converted. Whatever has no equivalent is listed. Passwords are left out.
options:
  _input:
    description: kpc's ConfigMap, the config inside it, or its Helm values, as a mapping or as YAML text.
    type: raw
    required: true
"""

EXAMPLES = r"""
- name: Show the variables for a kpc config
  ansible.builtin.debug:
    msg: "{{ kpc | pfkube.edge.kpc_variables }}"
  vars:
    kpc:
      controller-id: prod
      plugins:
        pfsense-dns-ingresses:
          enabled: true
          allowedHostRegex: /\.example\.com$$/i
"""

RETURN = r"""
_value:
  description: C(variables), a mapping for C(group_vars), and C(notes), a list of what needs your attention.
  type: dict
"""

from collections.abc import Callable
from typing import Any

from ansible.errors import AnsibleFilterError

from ..module_utils._schema.errors import EdgeError
from ..plugin_utils._ansible.plain import plain


def kpc_variables(given: Any) -> dict[str, Any]:
    # Late, since any filter of the collection loads this file.
    from ..plugin_utils._kpc.config import convert

    try:
        return convert(plain(given))
    except EdgeError as error:
        raise AnsibleFilterError(str(error)) from None


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"kpc_variables": kpc_variables}
