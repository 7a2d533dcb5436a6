---
galaxy_info:
  author: The pfkube.edge maintainers
  description: Make a cluster's nodes BGP neighbours of the firewall
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
dependencies:
  - role: pfkube.edge.kubespray_groups
