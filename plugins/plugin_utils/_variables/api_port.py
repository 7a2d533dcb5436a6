# SPDX-License-Identifier: GPL-3.0-or-later
"""Apart from the endpoint's variables, so that reading an inventory does not load the firewall's kinds."""

API_PORT = 6443
