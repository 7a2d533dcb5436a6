# SPDX-License-Identifier: GPL-3.0-or-later
"""Errors whose text is written for the user: each names the object, the cause and the remedy."""

from __future__ import annotations


class EdgeError(Exception):
    """Stops the run. Shown as it is, with no traceback."""
