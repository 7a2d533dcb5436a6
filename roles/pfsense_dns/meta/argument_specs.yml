---
argument_specs:
  main:
    short_description: Publish a cluster's names in the firewall's resolver
    description:
      - Publishes the hosts of Ingresses, Gateway routes and annotated Services in Unbound or dnsmasq.
      - The owner, the firewall and the cluster are given as for the role C(pfkube.edge.pfsense_sync).
    options:
      pfsense_dns_resolver:
        description: >-
          Where to publish; V(auto) is whichever resolver is enabled. One of V(auto), V(unbound), V(dnsmasq),
          V(both).
        type: str
        default: auto
      pfsense_dns_sources:
        description: Which kinds of object to read.
        type: list
        elements: str
        default: [ingresses, services, gateway_routes]
      pfsense_dns_default_enabled:
        description: Whether an Ingress or route without the annotation C(dns.pfsense.org/enabled) is published.
        type: raw
        default: true
      pfsense_dns_namespaces:
        description: The namespaces to read. If empty, all.
        type: list
        elements: str
      pfsense_dns_classes:
        description: The ingress classes and Gateway classes to publish. If empty, all.
        type: list
        elements: str
      pfsense_dns_label_selector:
        description: A label selector for Ingresses and routes.
        type: str
      pfsense_dns_field_selector:
        description: A field selector for Ingresses and routes.
        type: str
      pfsense_dns_allowed_hosts:
        description: A regular expression that must be found in a host. Anchor it to match the whole host.
        type: str
      pfsense_dns_service_label_selector:
        description: A label selector for Services.
        type: str
      pfsense_dns_service_field_selector:
        description: A field selector for Services.
        type: str
      pfsense_dns_service_allowed_hosts:
        description: Replaces O(pfsense_dns_allowed_hosts) for Services.
        type: str
      pfsense_dns_domains:
        description: >-
          Only names in these domains are published. If empty, all, so any tenant can redirect any domain. A C(wpad) or
          C(isatap) name, or one of pfSense's update domains, is published only if it is listed itself.
        type: list
        elements: str
      pfsense_dns_exclude_domains:
        description: Names in these domains are not published.
        type: list
        elements: str
      pfsense_dns_external_dns:
        description: Whether external-dns's annotations count too.
        type: raw
        default: true
      pfsense_dns_resolve_hostnames:
        description: Whether the controller resolves a status or target that is a host name.
        type: raw
        default: false
      pfsense_dns_wildcards:
        description: Whether wildcard hosts are published. Adding one makes Unbound reload.
        type: raw
        default: false
      pfsense_dns_frontends:
        description: >-
          Hosts that are routed on a C(frontend) resolve to its C(addresses), or to those of the host override
          C(same_as). For a host on several, the first in this list counts. The route must be on the firewall, so
          run the role C(pfkube.edge.pfsense_ingress) first.
        type: list
        elements: raw
      pfsense_dns_proxied_only:
        description: Whether to leave out Ingress and route hosts that are on none of O(pfsense_dns_frontends).
        type: raw
        default: false
      pfsense_dns_flap_limit:
        description: How many address changes of one name are applied within the window. V(0) applies all.
        type: raw
        default: 3
      pfsense_dns_flap_window:
        description: That window, in seconds.
        type: raw
        default: 600
