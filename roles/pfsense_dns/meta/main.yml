---
galaxy_info:
  author: The pfkube.edge maintainers
  description: Publish a cluster's names in the firewall's resolver
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
dependencies:
  - role: pfkube.edge.kubespray_groups
