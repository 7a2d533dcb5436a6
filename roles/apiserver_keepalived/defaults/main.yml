---
# meta/argument_specs.yml describes each variable.
apiserver_keepalived_address: ""
apiserver_keepalived_port: ""
apiserver_keepalived_interface: ""
apiserver_keepalived_router_id: ""
apiserver_keepalived_priority: 100
apiserver_keepalived_peers: []
apiserver_keepalived_check: readyz
apiserver_keepalived_idle_timeout: 14400
apiserver_keepalived_allowed_sources: []
apiserver_keepalived_allow_change: false
apiserver_keepalived_take_over: false
apiserver_keepalived_haproxy_config: /etc/haproxy/haproxy.cfg
apiserver_keepalived_keepalived_config: /etc/keepalived/keepalived.conf
apiserver_keepalived_systemctl: systemctl
apiserver_keepalived_packages: [haproxy, keepalived]
