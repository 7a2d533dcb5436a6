# SPDX-License-Identifier: GPL-3.0-or-later
"""Every feature."""

from __future__ import annotations

from .apiserver import APISERVER
from .bgp import BGP
from .dns import DNS
from .ingress import INGRESS
from .services import SERVICES

# Services come before Ingress, whose frontends may be attached to declared ones.
FEATURES = {feature.name: feature for feature in (DNS, SERVICES, INGRESS, APISERVER, BGP)}
