---
galaxy_info:
  author: The pfkube.edge maintainers
  description: Sync the enabled features to a firewall as one transaction
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
dependencies:
  - role: pfkube.edge.kubespray_groups
