---
# meta/argument_specs.yml describes each variable.
apiserver_endpoint_mode: migrate
apiserver_endpoint_step: ""
apiserver_endpoint_address: ""
apiserver_endpoint_port: ""
apiserver_endpoint_name: ""
apiserver_endpoint_extra_sans: []
apiserver_endpoint_switch_loopback: false
apiserver_endpoint_timeout: 120
apiserver_endpoint_config_dir: /etc/kubernetes
apiserver_endpoint_cert_dir: ""
apiserver_endpoint_kubeadm_config: ""
apiserver_endpoint_kubeconfigs: [/root/.kube/config]
apiserver_endpoint_kubeadm: kubeadm
apiserver_endpoint_kubelet_restart_command: systemctl restart kubelet
apiserver_endpoint_apiserver_restart_command: "crictl stop $(crictl ps --quiet --name '^kube-apiserver$')"
