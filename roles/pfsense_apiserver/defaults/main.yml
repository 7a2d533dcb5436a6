---
# meta/argument_specs.yml describes each variable.
pfsense_apiserver_interface: ""
pfsense_apiserver_address: ""
pfsense_apiserver_port: ""
pfsense_apiserver_name: ""
pfsense_apiserver_servers: []
pfsense_apiserver_extra_ports: []
pfsense_apiserver_vip_mode: ipalias
pfsense_apiserver_vhid: ""
pfsense_apiserver_carp_password: ""
pfsense_apiserver_check: readyz
pfsense_apiserver_idle_timeout: 14400
pfsense_apiserver_allowed_sources: []
pfsense_apiserver_nodes: []
pfsense_apiserver_transparent_interface: ""
pfsense_apiserver_dns: true
pfsense_apiserver_resolver: auto
pfsense_apiserver_pass_rule: false
pfsense_apiserver_pass_rule_interfaces: []
pfsense_apiserver_allow_change: false
pfsense_apiserver_group_vars_file: ""
