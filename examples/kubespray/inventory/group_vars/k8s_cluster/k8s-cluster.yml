---
# kubespray's settings for the cluster. The firewall's backends follow this port.
kube_apiserver_port: 6443
cluster_name: cluster.local
kube_network_plugin: calico
