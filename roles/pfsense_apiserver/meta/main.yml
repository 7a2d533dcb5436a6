---
galaxy_info:
  author: The pfkube.edge maintainers
  description: Put a VIP, a TCP passthrough and a name in front of a cluster's API servers
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
dependencies:
  - role: pfkube.edge.kubespray_groups
