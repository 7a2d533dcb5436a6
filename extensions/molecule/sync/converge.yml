---
- name: Run each role alone
  hosts: kube_control_plane
  gather_facts: false
  roles:
    - pfkube.edge.pfsense_apiserver
    - pfkube.edge.pfsense_services
    - pfkube.edge.pfsense_ingress
    - pfkube.edge.pfsense_dns
    - pfkube.edge.pfsense_bgp
