# SPDX-License-Identifier: GPL-3.0-or-later
"""Reads the cluster and runs one transaction. The documentation is in modules/reconcile.py."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..module_utils._schema.fields import Values
from ..plugin_utils._ansible.sync import SyncAction
from ..plugin_utils._features.catalog import FEATURES
from ..plugin_utils._gather.play import Play
from ..plugin_utils._gather.settings import enabled_features
from ..plugin_utils._gather.transaction import firewall_options, transaction_options


class ActionModule(SyncAction):
    ARGUMENTS: Mapping[str, Any] = {
        "feature": {"type": "str", "choices": list(FEATURES)},
        "remove_scopes": {"type": "list", "elements": "str"},
        "report": {"type": "bool", "default": False},
    }

    def options(self, play: Play, arguments: Mapping[str, Any]) -> Values | None:
        if arguments["remove_scopes"]:
            return {**firewall_options(play), "config": [], "remove_scopes": arguments["remove_scopes"]}
        features = enabled_features(play, arguments["feature"])
        return transaction_options(play, features) if features else None
