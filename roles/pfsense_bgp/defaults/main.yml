---
# meta/argument_specs.yml describes each variable.
pfsense_bgp_peer_group: ""
pfsense_bgp_cluster_asn: ""
pfsense_bgp_prefixes: []
pfsense_bgp_announce_prefixes: []
pfsense_bgp_kubespray_defaults: true
pfsense_bgp_enable_daemon: false
pfsense_bgp_firewall_asn: ""
pfsense_bgp_router_id: ""
pfsense_bgp_node_groups: []
pfsense_bgp_label_selector: ""
pfsense_bgp_field_selector: ""
pfsense_bgp_address_families: []
pfsense_bgp_password: ""
pfsense_bgp_keepalive: ""
pfsense_bgp_hold_time: ""
pfsense_bgp_multihop: ""
pfsense_bgp_update_source: ""
pfsense_bgp_bfd: ""
pfsense_bgp_max_prefixes: ""
pfsense_bgp_template: {}
