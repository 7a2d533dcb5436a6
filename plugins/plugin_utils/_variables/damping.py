# SPDX-License-Identifier: GPL-3.0-or-later
"""The variables of each role whose entries follow addresses in the cluster."""

from __future__ import annotations

from ...module_utils._schema.fields import Values
from ...module_utils._schema.values import number
from .table import Variable


def damping_fields(noun: str) -> list[Variable]:
    return [
        Variable(
            "flap_limit",
            number(0, 20),
            default=3,
            description=f"How many address changes of one {noun} are applied within the window. V(0) applies all.",
        ),
        Variable("flap_window", number(1, 86400), default=600, description="That window, in seconds."),
    ]


def damping_options(settings: Values) -> Values:
    """The same, for a part of a transaction."""
    return {option: settings[option] for option in ("flap_limit", "flap_window")}
