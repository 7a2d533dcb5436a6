---
# meta/argument_specs.yml describes each variable.
pfsense_ingress_frontends: []
pfsense_ingress_backend: ""
pfsense_ingress_tls_backend: ""
pfsense_ingress_allowed_frontends: []
pfsense_ingress_allowed_backends: []
pfsense_ingress_allowed_certificates: []
pfsense_ingress_trusted_namespaces: []
pfsense_ingress_sources: [ingresses, gateway_routes]
pfsense_ingress_default_enabled: true
pfsense_ingress_namespaces: []
pfsense_ingress_classes: []
pfsense_ingress_label_selector: ""
pfsense_ingress_field_selector: ""
pfsense_ingress_allowed_hosts: ""
pfsense_ingress_hostless_rules: false
pfsense_ingress_default_backends: false
pfsense_ingress_whole_hosts: false
pfsense_ingress_create_frontends: []
pfsense_ingress_controller_service: ""
pfsense_ingress_controller_port: "80"
pfsense_ingress_controller_tls_port: "443"
pfsense_ingress_proxy_protocol: ""
