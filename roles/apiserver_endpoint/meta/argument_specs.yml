---
argument_specs:
  main:
    short_description: Verify the API endpoint from every node, or move a cluster to it
    description:
      - Verifies the API endpoint from each node of a kubeadm or kubespray cluster, or runs one step of moving it.
      - The playbook C(pfkube.edge.apiserver_migrate) runs the steps in order. The role needs root.
    options:
      apiserver_endpoint_mode:
        description: What the playbook does. One of V(migrate), V(certificates), V(verify), V(rollback).
        type: str
        default: migrate
      apiserver_endpoint_step:
        description: >-
          The step to run, which the playbook sets. If empty, the role only verifies. One of V(preflight),
          V(certificates), V(verify), V(configmaps), V(kubelets), V(workloads), V(kubeconfigs), V(advice).
        type: str
      apiserver_endpoint_address:
        description: >-
          The new VIP. If empty, address, port and name are kubespray's C(loadbalancer_apiserver) and
          C(apiserver_loadbalancer_domain_name).
        type: str
      apiserver_endpoint_port:
        description: The new port. If empty, kubespray's.
        type: raw
      apiserver_endpoint_name:
        description: The new DNS name. If there is none, clients dial the address.
        type: str
      apiserver_endpoint_extra_sans:
        description: More names and addresses for the certificates.
        type: list
        elements: str
      apiserver_endpoint_switch_loopback:
        description: Whether the workers' kubelets, kube-proxy and the CNI also leave a proxy on localhost.
        type: raw
        default: false
      apiserver_endpoint_timeout:
        description: Seconds to wait for a path, a certificate, a lease or the next pod of a rollout.
        type: raw
        default: 120
      apiserver_endpoint_config_dir:
        description: The folder of C(kubelet.conf) and C(admin.conf).
        type: str
        default: /etc/kubernetes
      apiserver_endpoint_cert_dir:
        description: The folder of C(apiserver.crt) and the CA. If empty, C(pki) in the config folder.
        type: str
      apiserver_endpoint_kubeadm_config:
        description: >-
          The host's kubeadm file, edited if it exists. If empty, C(kubeadm-config.yaml) in the config folder.
        type: str
      apiserver_endpoint_kubeconfigs:
        description: More kubeconfigs on control-plane hosts, switched if they are for this cluster.
        type: list
        elements: str
        default: [/root/.kube/config]
      apiserver_endpoint_kubeadm:
        description: The kubeadm program.
        type: str
        default: kubeadm
      apiserver_endpoint_kubelet_restart_command:
        description: A shell command that restarts the kubelet.
        type: str
        default: systemctl restart kubelet
      apiserver_endpoint_apiserver_restart_command:
        description: >-
          A shell command, run only if the API server does not load its new certificate in time. With V(none), the
          step restores the previous one and fails instead.
        type: str
        default: "crictl stop $(crictl ps --quiet --name '^kube-apiserver$')"
