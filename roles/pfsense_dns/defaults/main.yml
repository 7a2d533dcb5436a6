---
# meta/argument_specs.yml describes each variable.
pfsense_dns_resolver: auto
pfsense_dns_sources: [ingresses, services, gateway_routes]
pfsense_dns_default_enabled: true
pfsense_dns_namespaces: []
pfsense_dns_classes: []
pfsense_dns_label_selector: ""
pfsense_dns_field_selector: ""
pfsense_dns_allowed_hosts: ""
pfsense_dns_service_label_selector: ""
pfsense_dns_service_field_selector: ""
pfsense_dns_service_allowed_hosts: ""
pfsense_dns_domains: []
pfsense_dns_exclude_domains: []
pfsense_dns_external_dns: true
pfsense_dns_resolve_hostnames: false
pfsense_dns_wildcards: false
pfsense_dns_frontends: []
pfsense_dns_proxied_only: false
pfsense_dns_flap_limit: 3
pfsense_dns_flap_window: 600
