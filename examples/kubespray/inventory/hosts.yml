---
kube_control_plane:
  hosts:
    cp1: {ansible_host: 192.0.2.11, ip: 192.0.2.11}
    cp2: {ansible_host: 192.0.2.12, ip: 192.0.2.12}
    cp3: {ansible_host: 192.0.2.13, ip: 192.0.2.13}
kube_node:
  hosts:
    worker1: {ansible_host: 192.0.2.21, ip: 192.0.2.21}
    worker2: {ansible_host: 192.0.2.22, ip: 192.0.2.22}
etcd:
  children:
    kube_control_plane:
k8s_cluster:
  children:
    kube_control_plane:
    kube_node:
