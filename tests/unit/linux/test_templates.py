"""The daemons' files, to the byte: any difference reloads a daemon on every host at the next run."""

from ansible_collections.pfkube.edge.plugins.plugin_utils._linux_roles import keepalived

from tests.nodes import Inventory

HOST = {"interface": "eth0", "addresses": ["2001:db8::11"], "python": "/usr/bin/python3"}
INVENTORY = Inventory(
    {"kube_control_plane": ["cp1"]},
    {"cp1": {"ip": "2001:db8::11"}},
    loadbalancer_apiserver={"address": "2001:db8::10", "port": 8443},
)
HAPROXY = """\
# Written by pfkube.edge.apiserver_keepalived for [2001:db8::10]:8443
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
frontend apiserver_vip
    bind [2001:db8::10]:8443 transparent
    bind /run/haproxy-apiserver-check.sock mode 600 id 100
    default_backend apiserver
backend apiserver
    balance roundrobin
    option httpchk GET /readyz
    http-check expect status 200
    default-server check inter 2s fall 2 rise 2 check-ssl verify none
    server cp1 [2001:db8::11]:6443
"""
KEEPALIVED = """\
# Written by pfkube.edge.apiserver_keepalived for [2001:db8::10]:8443
global_defs {
    vrrp_version 3
    script_user root
    enable_script_security
}
vrrp_script haproxy {
    script "/usr/bin/python3 -IS '/etc/keepalived/pfkube-apiserver-check.py' answers"
    interval 1
    timeout 6
    fall 2
}
vrrp_script apiserver_serves {
    script "/usr/bin/python3 -IS '/etc/keepalived/pfkube-apiserver-check.py' serves"
    weight -99
    interval 1
    timeout 4
    fall 1
    rise 4
}
vrrp_script apiserver_holds {
    script "/usr/bin/python3 -IS '/etc/keepalived/pfkube-apiserver-check.py' holds"
    weight 253
    interval 1
    timeout 4
    fall 4
    rise 1
}
vrrp_instance apiserver {
    state BACKUP
    interface eth0
    virtual_router_id 16
    priority 100
    advert_int 1
    preempt_delay 3
    unicast_src_ip 2001:db8::11
    unicast_peer {
        2001:db8::12
    }
    virtual_ipaddress {
        2001:db8::10
    }
    track_script {
        haproxy
        apiserver_serves
        apiserver_holds
    }
}
"""


def test_the_files_are_those_that_hosts_already_have():
    play = INVENTORY.play("cp1", "apiserver_keepalived", {"peers": "2001:db8::11,2001:db8::12"})
    texts = keepalived.render(keepalived.read_settings(play), HOST)
    assert (texts["haproxy"], texts["keepalived"]) == (HAPROXY, KEEPALIVED)
