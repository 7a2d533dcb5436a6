---
galaxy_info:
  author: The pfkube.edge maintainers
  description: Verify the API endpoint from every node, or move a cluster to it
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
dependencies:
  - role: pfkube.edge.kubespray_groups
