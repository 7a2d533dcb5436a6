---
galaxy_info:
  author: The pfkube.edge maintainers
  description: Make the inventory groups that kubespray makes at run time
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
dependencies: []
