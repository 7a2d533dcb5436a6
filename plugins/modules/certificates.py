#!/usr/bin/python
# SPDX-License-Identifier: GPL-3.0-or-later
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: certificates
short_description: Manage an owner's certificates and their chains
version_added: 0.2.0
author: The pfkube.edge maintainers (!UNKNOWN)
description:
  - A pair is checked before it is saved. It must parse, the key must fit, and the certificate must be in date.
  - A renewal keeps the certificate's id. HAProxy serves it at once. If another service uses the certificate, the task
    names that service, for you to restart.
  - A certificate is not removed while anything else in the config names it.
  - A key is sent only when it changes, and is never read back. The task's arguments reach the module through a pipe and
    not through a file, so it cannot run with C(async).
requirements:
  - cryptography >= 42
extends_documentation_fragment:
  - pfkube.edge.firewall
  - pfkube.edge.firewall.ownership
options:
  config:
    description:
      - The certificates. Required unless O(state=gathered).
      - An invalid one that has a O(config[].source) is skipped with a warning. One that has none fails the task.
    type: list
    elements: dict
    suboptions:
      name:
        description: The name under System > Certificates, by which a frontend asks for it.
        type: str
        required: true
      certificate:
        description:
          - The certificate as PEM, followed by its intermediates. They are saved with it, and not as authorities.
          - Its key must be RSA of 2,048 to 8,192 bits, or ECDSA on P-256, P-384 or P-521.
        type: str
      private_key:
        description: As PEM, with no passphrase. A renewal with the same key may leave it out.
        type: str
      hosts:
        description: Names that the certificate must cover.
        type: list
        elements: str
      source:
        description: The object behind the entry, such as V(Secret/default/web); see O(config).
        type: str
"""

EXAMPLES = r"""
- name: Keep the wildcard certificate on the firewall
  pfkube.edge.certificates:
    owner: prod
    config:
      - name: wildcard-example
        certificate: "{{ lookup('ansible.builtin.file', 'fullchain.pem') }}"
        private_key: "{{ lookup('ansible.builtin.file', 'privkey.pem') }}"
        hosts: [shop.example.com]
"""

RETURN = r"""
summary:
  description: What was added, changed, removed and skipped, and which services were touched, as lines of text.
  returned: success
  type: list
  elements: str
changes:
  description: The changes. See M(pfkube.edge.transaction) for this and the other values that every module returns.
  returned: success
  type: list
  elements: dict
gathered:
  description: The certificates of this owner and scope, each with C(name), C(names), C(ends) and C(fingerprint).
  returned: when O(state=gathered)
  type: list
  elements: dict
"""

from ..module_utils._pfsense.certificates.certificates import CERTIFICATE_ENTRIES
from ..module_utils._run.module import run_module


def main() -> None:
    run_module(CERTIFICATE_ENTRIES)


if __name__ == "__main__":
    main()
