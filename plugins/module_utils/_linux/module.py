# SPDX-License-Identifier: GPL-3.0-or-later
"""Hands a result to Ansible."""

from __future__ import annotations

from typing import Any

from ansible.module_utils.basic import AnsibleModule


def finish(module: AnsibleModule, result: dict[str, Any]) -> None:
    for warning in result.pop("warnings"):
        module.warn(warning)
    if result.pop("failed", False):
        module.fail_json(**result)
    module.exit_json(**result)
