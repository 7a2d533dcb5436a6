---
argument_specs:
  main:
    short_description: Load-balance a cluster's Services on the firewall's HAProxy
    description:
      - Makes declared HAProxy frontends and backends, and a TCP load balancer for each annotated Service.
      - The owner, the firewall and the cluster are given as for the role C(pfkube.edge.pfsense_sync).
    options:
      pfsense_services_sources:
        description: Whether to read declarations from ConfigMaps, annotated Services, or both.
        type: list
        elements: str
        default: [declarations, services]
      pfsense_services_trusted_namespaces:
        description: Namespaces whose ConfigMaps may declare frontends and backends, and so write HAProxy directives.
        type: list
        elements: str
        default: [kube-system]
      pfsense_services_declarations:
        description: Further declarations, each as an item of C(resources) in such a ConfigMap.
        type: list
        elements: raw
      pfsense_services_namespaces:
        description: The namespaces in which Services may ask for a load balancer. If empty, all.
        type: list
        elements: str
      pfsense_services_label_selector:
        description: A label selector for those Services.
        type: str
      pfsense_services_field_selector:
        description: A field selector for those Services.
        type: str
      pfsense_services_node_selector:
        description: A label selector for the nodes that serve node ports.
        type: str
      pfsense_services_addresses:
        description: Where load balancers listen by default, as IP addresses or interfaces.
        type: list
        elements: str
      pfsense_services_allowed_addresses:
        description: The addresses that an annotation may choose, besides the defaults.
        type: list
        elements: str
      pfsense_services_allowed_ports:
        description: The ports, or ranges such as V(5000-5099), on which load balancers may listen. If empty, none.
        type: list
        elements: str
      pfsense_services_allowed_certificates:
        description: The certificates that an annotation may choose.
        type: list
        elements: str
      pfsense_services_transparent_interface:
        description: The servers' interface. Setting it lets a Service ask for transparent mode.
        type: str
