---
argument_specs:
  main:
    short_description: Make a cluster's nodes BGP neighbours of the firewall
    description:
      - Makes the nodes neighbours in FRR or OpenBGPD, whichever is installed, in a peer group that it joins or makes.
      - The owner, the firewall and the cluster are given as for the role C(pfkube.edge.pfsense_sync).
    options:
      pfsense_bgp_peer_group:
        description: >-
          The peer group of the nodes. A group that the role makes is called C(k8s_<owner>) if this is unset.
        type: str
      pfsense_bgp_cluster_asn:
        description: >-
          The nodes' AS. With O(pfsense_bgp_prefixes), the role makes the group; an existing group must have this
          AS.
        type: raw
      pfsense_bgp_prefixes:
        description: The pools. FRR learns only routes within them from the group that the role makes.
        type: list
        elements: str
      pfsense_bgp_announce_prefixes:
        description: >-
          Exactly the routes that the nodes may be told. If empty, a group that the role makes is told none. FRR
          only.
        type: list
        elements: str
      pfsense_bgp_kubespray_defaults:
        description: >-
          Whether the AS numbers and the pools default from kubespray's MetalLB, kube-vip and Calico variables.
        type: raw
        default: true
      pfsense_bgp_enable_daemon:
        description: >-
          Whether to enable BGP, and BFD if O(pfsense_bgp_bfd) is true, where it is disabled. Either restarts FRR.
        type: raw
        default: false
      pfsense_bgp_firewall_asn:
        description: The firewall's AS, for enabling BGP. If the firewall has another one, the run fails.
        type: raw
      pfsense_bgp_router_id:
        description: The router id for enabling BGP, if the firewall has none. The LAN address if unset.
        type: str
      pfsense_bgp_node_groups:
        description: Inventory groups whose hosts are the nodes. If it is set, no cluster is read.
        type: list
        elements: str
      pfsense_bgp_label_selector:
        description: A label selector for the cluster's Nodes.
        type: str
      pfsense_bgp_field_selector:
        description: A field selector for the cluster's Nodes.
        type: str
      pfsense_bgp_address_families:
        description: >-
          V(ipv4), V(ipv6) or both, for one session with each node in each. If empty, the families of the pools, or
          else each node's first address.
        type: list
        elements: str
      pfsense_bgp_password:
        description: The TCP MD5 password of the sessions.
        type: raw
      pfsense_bgp_keepalive:
        description: Seconds between keepalives; a third of the hold time if unset. FRR only.
        type: raw
      pfsense_bgp_hold_time:
        description: Seconds of silence after which a session ends.
        type: raw
      pfsense_bgp_multihop:
        description: The number of hops to nodes that are not on a subnet of the firewall.
        type: raw
      pfsense_bgp_update_source:
        description: The interface, or the firewall's address, that the sessions start from.
        type: str
      pfsense_bgp_bfd:
        description: Whether BFD watches the sessions. FRR only.
        type: raw
      pfsense_bgp_max_prefixes:
        description: The number of routes above which a node's session is closed.
        type: raw
      pfsense_bgp_template:
        description: >-
          Further fields of each neighbour by their names in C(config.xml), as in the C(template) of
          kubernetes-pfsense-controller.
        type: raw
        default: {}
