#!/usr/bin/python
# SPDX-License-Identifier: GPL-3.0-or-later
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: info
short_description: Report on a firewall, and on who owns what
version_added: 0.1.0
author: The pfkube.edge maintainers (!UNKNOWN)
description:
  - Changes nothing. Reports the version, packages, needed functions, privilege, HA role, unapplied edits and drift.
  - The result holds no address, host name, account or secret. A firewall that cannot be read is a finding too.
extends_documentation_fragment:
  - pfkube.edge.firewall
options:
  owner:
    description: Looks for drift only among this owner's entries. If unset, among those of all owners.
    type: str
"""

EXAMPLES = r"""
- name: Look at the firewall
  pfkube.edge.info:
  register: firewall

- name: Stop if anything is in the way
  ansible.builtin.assert:
    that: firewall.findings | selectattr('level', 'eq', 'error') | list == []
"""

RETURN = r"""
findings:
  description: Each has C(level) (V(ok), V(warning) or V(error)), C(subject), C(finding) and C(remedy).
  returned: success
  type: list
  elements: dict
summary:
  description: The findings as lines of text.
  returned: success
  type: list
  elements: str
owners:
  description: How many entries there are, as C(count), for each C(owner), C(scope), C(kind) and C(cluster).
  returned: success
  type: list
  elements: dict
running:
  description: The services that run, such as V(unbound), V(haproxy) and V(frr).
  returned: success
  type: list
  elements: str
login_refused:
  description: Whether the firewall refused the account.
  returned: always
  type: bool
"""

from ..module_utils._run.module import run_info


def main() -> None:
    run_info()


if __name__ == "__main__":
    main()
