# SPDX-License-Identifier: GPL-3.0-or-later
"""Documentation that the firewall modules share."""

from __future__ import annotations


class ModuleDocFragment:
    MODES = r"""
attributes:
  check_mode:
    description: Plans, has the daemons check the plan, and saves nothing.
    support: full
  diff_mode:
    description: Shows each change with the object behind it. Secrets are hidden.
    support: full
"""

    DOCUMENTATION = rf"""{MODES}
  idempotent:
    description: With nothing to change, the config is not saved and no service is touched.
    support: full
  action_group:
    description: Use C(group/pfkube.edge.firewall) in C(module_defaults) to give the connection once.
    support: full
    membership:
      - pfkube.edge.firewall
options:
  url:
    description:
      - The address of the pfSense GUI, such as V(https://firewall.example.com).
      - Falls back to the variable C(pfsense_url), then to E(PFSENSE_URL).
    type: str
  username:
    description:
      - A local account that is C(admin) or has the privilege C(System - HA node sync), which amounts to root.
      - Falls back to the variable C(pfsense_username), then to E(PFSENSE_USERNAME), then to V(admin).
    type: str
  password:
    description:
      - The account's password. A refused login is never tried again.
      - Falls back to the variable C(pfsense_password), then to the file in C(pfsense_password_file), then to
        E(PFSENSE_PASSWORD).
    type: str
  ca_path:
    description:
      - A PEM file, or a hashed folder, with the CA of the GUI's certificate.
      - Falls back to the variable C(pfsense_ca_path), then to E(PFSENSE_SSLCAFILE) and E(PFSENSE_SSLCAPATH), then to
        the system's CAs.
    type: path
  validate_certs:
    description:
      - Whether to verify the GUI's certificate.
      - Falls back to the variable C(pfsense_validate_certs). With neither, it is verified unless E(PFSENSE_INSECURE) is
        true.
    type: bool
  secondary_url:
    description:
      - The GUI of the HA secondary, which is reached with the same account and CA. O(url) must then be the primary's
        own address, not a CARP address.
      - What pfSense does not copy is written to the secondary first, and then to the primary. Only a task that adds a
        virtual IP, or an alias that pfSense copies, writes the primary first.
      - What pfSense does copy is written to the primary, and confirmed on the secondary.
      - If one of the two is down, the other is updated and the task fails.
      - Falls back to the variable C(pfsense_secondary_url).
    type: str
  secondary_password:
    description:
      - The account's password on the secondary, if it is not O(password).
      - Falls back to the variable C(pfsense_secondary_password).
    type: str
  timeout:
    description: Seconds to wait for each reply of the firewall. Falls back to the variable C(pfsense_timeout).
    type: int
    default: 200
  verify_timeout:
    description:
      - Seconds to wait for a daemon to confirm a change before the change is undone.
      - Falls back to the variable C(pfsense_verify_timeout).
    type: int
    default: 30
  config_file:
    description:
      - A C(config.xml) backup to edit in place. If it is given, no firewall is contacted and no daemon checks the
        result.
      - Falls back to the variable C(pfsense_config_file), even if the task gives O(url).
    type: path
notes:
  - The module runs on the controller, or on any host with Python 3.10 that reaches the GUI. Nothing is installed on the
    firewall.
  - If O(url) names another firewall than the C(pfsense_*) variables do, the task does not use their secondary. It uses
    their account and certificate settings only if it has no password of its own.
"""

    OWNERSHIP = r"""
options:
  owner:
    description:
      - Whose entries these are, usually a cluster's name. It is written into a marker on each entry.
      - Entries of other owners, and entries without a marker, are not changed unless O(take_over) names them. In an HA
        pair, a task also gives a node the changes of any owner that it missed while it was down.
    type: str
    required: true
  scope:
    description:
      - Divides an owner's entries, so that one task never prunes another's.
      - The roles use V(dns), V(ingress), V(services), V(bgp) and V(apiserver).
    type: str
    default: default
  state:
    description:
      - V(merged) adds the listed entries and changes only the options that are given.
      - V(replaced) also resets the options that are not given. Fields that the module has no option for are kept.
      - V(overridden) is V(replaced), and removes the entries of this owner and scope that are not listed.
      - V(deleted) removes the listed entries.
      - V(gathered) changes nothing, and returns the entries of this owner and scope in the form of O(config).
    type: str
    choices: [merged, replaced, overridden, deleted, gathered]
    default: merged
  cluster_id:
    description:
      - The UID of the cluster's C(kube-system) namespace.
      - The owner is bound to it, and a later run that gives another one is refused.
    type: str
  rebind:
    description: Binds the owner to O(cluster_id) even if it is bound to another cluster.
    type: bool
    default: false
  strict:
    description:
      - Fails, and changes nothing, if an entry is skipped for a conflict or a fault. Otherwise that is a warning.
      - Also fails if a service is stopped, or is disabled and has entries, and the task does not start it.
    type: bool
    default: false
  take_over:
    description: Names of listed entries to take from whoever holds them, be it another owner or a person.
    type: list
    elements: str
    default: []
  allow_mass_delete:
    description:
      - Lifts the deletion guard, which stops the task if more than 3, and more than half, of a list's entries would go.
      - Under V(overridden), entries with a C(source) are counted by object. Their removals wait, the other changes are
        made, and the task fails.
    type: bool
    default: false
  allow_secondary:
    description: Writes to a firewall although it looks like an HA secondary, whose settings the primary overwrites.
    type: bool
    default: false
  allow_unapplied_edits:
    description: Goes ahead although changes that were saved in the GUI and not applied will go live too.
    type: bool
    default: false
  haproxy_always_reload:
    description: Reloads HAProxy for each change, also for one that could be made while it runs.
    type: bool
    default: false
"""

    # Ansible merges no suboptions, so each module lists `extra` and `source` itself and refers to this text.
    ENTRIES = r"""
options:
  config:
    description:
      - The entries. Required unless O(state=gathered).
      - O(config[].extra) sets fields by their names in C(config.xml), and wins over the other options. V(true) ticks a
        box; V(false) or V(null) removes the field.
      - O(config[].source) is shown in the diff, and kept in the marker where that has room. An invalid entry that has
        a source is skipped with a warning; one that has none fails the task.
    type: list
    elements: dict
"""

    HOST_OVERRIDES = r"""
options:
  config:
    suboptions:
      name:
        description: The full name. Case, a final dot and international spelling are normalised.
        type: str
        required: true
      addresses:
        description: The IPv4 and IPv6 addresses. A new entry needs these or O(config[].same_as).
        type: list
        elements: str
      same_as:
        description: An existing host override whose addresses this name gets. That override is not changed.
        type: str
      aliases:
        description: Further names with the same addresses.
        type: list
        elements: str
      description:
        description: Text for the GUI, after the marker.
        type: str
      extra:
        description: Further fields of the host override; see O(config).
        type: dict
      source:
        description: The object behind the entry, such as V(Ingress/default/web); see O(config).
        type: str
"""

    DAMPING = r"""
options:
  flap_limit:
    description:
      - After this many address changes of one entry within O(flap_window), further ones are held back.
      - Unset or V(0), nothing is held back.
    type: int
  flap_window:
    description: The seconds over which O(flap_limit) counts; 600 if unset.
    type: int
"""
