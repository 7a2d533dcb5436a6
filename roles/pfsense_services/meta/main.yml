---
galaxy_info:
  author: The pfkube.edge maintainers
  description: Load-balance a cluster's Services on the firewall's HAProxy
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
dependencies:
  - role: pfkube.edge.kubespray_groups
