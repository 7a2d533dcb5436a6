"""The files that version 0.1 wrote on a balancer host."""

HAPROXY = """\
# Written by pfkube.edge.apiserver_keepalived for 192.0.2.110:6443
global
    log /dev/log local0 notice
    user haproxy
    group haproxy
    maxconn 4096
    stats socket /run/haproxy-apiserver.sock mode 600 level admin expose-fd listeners
defaults
    mode tcp
    log global
    option tcpka
    retries 3
    option redispatch 1
    timeout connect 3s
    timeout check 5s
    timeout client 14400s
    timeout server 14400s
    timeout client-fin 30s
    timeout server-fin 30s
frontend apiserver
    bind 192.0.2.110:6443 transparent
    default_backend apiserver
backend apiserver
    balance roundrobin
    option httpchk GET /readyz
    http-check expect status 200
    default-server check inter 2s fall 2 rise 2 check-ssl verify none
    server cp21 192.0.2.21:6443
    server cp22 192.0.2.22:6443
"""
KEEPALIVED = """\
# Written by pfkube.edge.apiserver_keepalived for 192.0.2.110:6443
global_defs {
    vrrp_version 3
    script_user root
    enable_script_security
}
vrrp_script haproxy {
    script "/usr/local/bin/systemctl is-active haproxy"
    interval 1
    timeout 3
    fall 2
}
vrrp_instance apiserver {
    state BACKUP
    nopreempt
    interface vtnet1
    virtual_router_id 110
    priority 100
    advert_int 1
    virtual_ipaddress {
        192.0.2.110
    }
    track_script {
        haproxy
    }
}
"""
