# SPDX-License-Identifier: GPL-3.0-or-later
"""A warning that strict mode does not let pass."""

from __future__ import annotations


class Hazard(str):
    """Given by a service's review, about an entry that is saved as asked and so is no skip."""
