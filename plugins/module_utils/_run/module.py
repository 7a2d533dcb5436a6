# SPDX-License-Identifier: GPL-3.0-or-later
"""The only code that talks to AnsibleModule."""

from __future__ import annotations

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from .._model.kind import Kind
from .._pfsense.catalog import CATALOG
from .arguments import INFO_SPEC, argument_spec
from .execute import examine, execute


class _Module(AnsibleModule):
    """Neither logs nor echoes `config`: it is large, and its free-form parts can hold secrets."""

    def log(self, msg: str, log_args: Any = None) -> None:
        pass

    def exit_json(self, **result: Any) -> None:
        super().exit_json(invocation=self._invocation(), **result)

    def fail_json(self, msg: str, **result: Any) -> None:
        super().fail_json(msg=msg, invocation=self._invocation(), **result)

    def _invocation(self) -> dict[str, Any]:
        hidden = ("config", "password", "secondary_password", "url", "secondary_url")
        # An unknown option may be a misspelt or misplaced secret.
        shown = self.argument_spec.keys() - hidden
        return {"module_args": {name: value for name, value in self.params.items() if name in shown}}


def run_module(kind: Kind | None) -> None:
    """Runs the module for one kind, or with None `transaction`."""
    module = _Module(argument_spec=argument_spec(CATALOG, kind), supports_check_mode=True)
    _finish(module, execute(module.params, kind, module.check_mode, module._diff, module.warn))


def run_info() -> None:
    module = _Module(argument_spec=INFO_SPEC, supports_check_mode=True)
    _finish(module, examine(module.params))


def _finish(module: _Module, result: dict[str, Any]) -> None:
    if result.pop("failed", False):
        module.fail_json(**result)
    module.exit_json(**result)
