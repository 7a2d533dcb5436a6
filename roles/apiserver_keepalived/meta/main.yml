---
galaxy_info:
  author: The pfkube.edge maintainers
  description: Serve the API endpoint from Linux hosts with keepalived and HAProxy
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
dependencies:
  - role: pfkube.edge.kubespray_groups
