---
argument_specs:
  main:
    short_description: Serve the API endpoint from Linux hosts with keepalived and HAProxy
    description:
      - Serves a kubespray cluster's API endpoint from Linux hosts, which may be the control-plane hosts themselves.
      - The role needs root.
    options:
      apiserver_keepalived_address:
        description: The VIP. If empty, address and port are kubespray's C(loadbalancer_apiserver).
        type: str
      apiserver_keepalived_port:
        description: The port on the VIP. If empty, kubespray's.
        type: raw
      apiserver_keepalived_interface:
        description: Where the VIP lives. If empty, the interface that is in the VIP's network.
        type: str
      apiserver_keepalived_router_id:
        description: The VRRP id, unique on its network. If empty, the VIP's last byte.
        type: raw
      apiserver_keepalived_priority:
        description: This host's VRRP priority. It decides elections, but takes the VIP from no working host.
        type: raw
        default: 100
      apiserver_keepalived_peers:
        description: The addresses of all balancer hosts, for unicast VRRP. If empty, multicast is used.
        type: list
        elements: str
      apiserver_keepalived_check:
        description: >-
          How API servers are checked; V(connect) is for clusters without anonymous requests. One of V(readyz),
          V(connect).
        type: str
        default: readyz
      apiserver_keepalived_idle_timeout:
        description: Seconds for which a watch or a shell may be silent.
        type: raw
        default: 14400
      apiserver_keepalived_allowed_sources:
        description: The networks that may connect, besides the nodes. If empty, all.
        type: list
        elements: str
      apiserver_keepalived_allow_change:
        description: Whether a VIP or port that is being served may change.
        type: raw
        default: false
      apiserver_keepalived_take_over:
        description: Whether files that configure something else are replaced.
        type: raw
        default: false
      apiserver_keepalived_haproxy_config:
        description: The file that the service C(haproxy) reads.
        type: str
        default: /etc/haproxy/haproxy.cfg
      apiserver_keepalived_keepalived_config:
        description: The file that the service C(keepalived) reads.
        type: str
        default: /etc/keepalived/keepalived.conf
      apiserver_keepalived_systemctl:
        description: The program that manages both services.
        type: str
        default: systemctl
      apiserver_keepalived_packages:
        description: The packages to install. If empty, none.
        type: list
        elements: str
        default: [haproxy, keepalived]
