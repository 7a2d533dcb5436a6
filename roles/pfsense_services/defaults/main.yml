---
# meta/argument_specs.yml describes each variable.
pfsense_services_sources: [declarations, services]
pfsense_services_trusted_namespaces: [kube-system]
pfsense_services_declarations: []
pfsense_services_namespaces: []
pfsense_services_label_selector: ""
pfsense_services_field_selector: ""
pfsense_services_node_selector: ""
pfsense_services_addresses: []
pfsense_services_allowed_addresses: []
pfsense_services_allowed_ports: []
pfsense_services_allowed_certificates: []
pfsense_services_transparent_interface: ""
