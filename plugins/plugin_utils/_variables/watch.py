# SPDX-License-Identifier: GPL-3.0-or-later
"""The variables of the playbook watch, each pfsense_watch_<option>."""

from __future__ import annotations

from ...module_utils._schema.fields import Table
from ...module_utils._schema.values import matching, number
from .table import Variable
from .value_types import NAMESPACED

VARIABLES = Table(
    Variable(
        "listen",
        matching(
            r"(?:[\w.-]*|\[[0-9A-Fa-f:]+\]):[0-9]{1,5}",
            "address:port, such as 127.0.0.1:9090, or :9090 for all addresses",
        ),
        description="Where to serve C(/metrics), C(/healthz) and C(/readyz).",
    ),
    Variable("lease", NAMESPACED, description="The Lease, as namespace/name, that lets one replica work at a time."),
    Variable("lease_seconds", number(3, 3600), default=15, description="How long a silent replica keeps the Lease."),
    Variable("resync", number(1, 86400), default=300, description="Seconds between two checks of the firewall."),
    Variable("retry", number(1, 3600), default=5, description="Seconds from a first failure to the next sync."),
    Variable(
        "writes_per_minute",
        number(1, 6000),
        default=12,
        description="How often a steady stream of changes may write config.xml.",
    ),
)
