---
argument_specs:
  main:
    short_description: Route a cluster's hosts through the firewall's HAProxy
    description:
      - Routes the hosts and paths of Ingresses and Gateway routes from HAProxy frontends to the cluster.
      - The owner, the firewall and the cluster are given as for the role C(pfkube.edge.pfsense_sync).
    options:
      pfsense_ingress_frontends:
        description: The default parent frontends. If empty, those of O(pfsense_ingress_create_frontends).
        type: list
        elements: str
      pfsense_ingress_backend:
        description: >-
          The default backend. With O(pfsense_ingress_controller_service), the name of the backend to create.
        type: str
      pfsense_ingress_tls_backend:
        description: The same, for parents of type C(https), which pass TLS through.
        type: str
      pfsense_ingress_allowed_frontends:
        description: The frontends that an annotation may choose, besides the defaults.
        type: list
        elements: str
      pfsense_ingress_allowed_backends:
        description: The backends that an annotation may choose, besides the defaults.
        type: list
        elements: str
      pfsense_ingress_allowed_certificates:
        description: The certificates that an annotation may choose.
        type: list
        elements: str
      pfsense_ingress_trusted_namespaces:
        description: Namespaces that may use C(frontendDefinitionTemplate), and so write HAProxy directives.
        type: list
        elements: str
      pfsense_ingress_sources:
        description: Which kinds of object to read.
        type: list
        elements: str
        default: [ingresses, gateway_routes]
      pfsense_ingress_default_enabled:
        description: >-
          Whether an Ingress or route without the annotation C(haproxy-ingress-proxy.pfsense.org/enabled) is
          published.
        type: raw
        default: true
      pfsense_ingress_namespaces:
        description: The namespaces to read. If empty, all.
        type: list
        elements: str
      pfsense_ingress_classes:
        description: The ingress classes and Gateway classes to publish. If empty, all.
        type: list
        elements: str
      pfsense_ingress_label_selector:
        description: A label selector for Ingresses and routes.
        type: str
      pfsense_ingress_field_selector:
        description: A field selector for Ingresses and routes.
        type: str
      pfsense_ingress_allowed_hosts:
        description: A regular expression that must be found in a host. Anchor it to match the whole host.
        type: str
      pfsense_ingress_hostless_rules:
        description: Whether a rule without a host is routed. It matches every host.
        type: raw
        default: false
      pfsense_ingress_default_backends:
        description: >-
          Whether an Ingress's default backend is routed. It takes all that no rule matches, also from the parent's
          own default backend.
        type: raw
        default: false
      pfsense_ingress_whole_hosts:
        description: Whether to ignore paths and forward each host whole.
        type: raw
        default: false
      pfsense_ingress_create_frontends:
        description: Frontends to create, as O(pfkube.edge.haproxy_frontends#module:config).
        type: list
        elements: raw
      pfsense_ingress_controller_service:
        description: The ingress controller's Service, as C(namespace/name), from which to create the backend.
        type: str
      pfsense_ingress_controller_port:
        description: That Service's HTTP port, by number or name.
        type: str
        default: "80"
      pfsense_ingress_controller_tls_port:
        description: That Service's HTTPS port, by number or name.
        type: str
        default: "443"
      pfsense_ingress_proxy_protocol:
        description: The PROXY protocol version that the created backends send. If empty, none. One of V(v1), V(v2).
        type: str
