---
# Booleans and numbers are raw, because an empty survey answer must count as unset. The role checks them itself.
argument_specs:
  main:
    short_description: Sync the enabled features to a firewall as one transaction
    description:
      - Reads the cluster once and makes at most one config revision. A disabled feature's entries stay as they are.
      - Each feature takes the variables of its own role. The result is in C(pfsense_sync_result).
    options:
      pfsense_owner:
        description: Required. This cluster's name on the firewall.
        type: str
      pfsense_url:
        description: The address of the pfSense GUI. Falls back to E(PFSENSE_URL).
        type: str
      pfsense_username:
        description: The account. Falls back to E(PFSENSE_USERNAME), then to V(admin).
        type: str
      pfsense_password:
        description: Its password. Falls back to E(PFSENSE_PASSWORD).
        type: raw
      pfsense_ca_path:
        description: The CA of the GUI's certificate. Falls back to E(PFSENSE_SSLCAFILE) and E(PFSENSE_SSLCAPATH).
        type: str
      pfsense_validate_certs:
        description: Whether to verify the GUI's certificate. It is verified unless E(PFSENSE_INSECURE) is true.
        type: raw
      pfsense_secondary_url:
        description: The GUI of the HA secondary, which gets what pfSense does not copy to it.
        type: str
      pfsense_secondary_password:
        description: The account's password on the secondary, if it differs.
        type: raw
      pfsense_allow_secondary:
        description: Writes to a firewall although it looks like an HA secondary.
        type: raw
        default: false
      pfsense_timeout:
        description: Seconds to wait for each reply of the firewall.
        type: raw
        default: 200
      pfsense_verify_timeout:
        description: Seconds to wait for a daemon to confirm a change before the change is undone.
        type: raw
        default: 30
      pfsense_config_file:
        description: A C(config.xml) backup to edit in place. If it is set, no firewall is contacted.
        type: str
      pfsense_strict:
        description: Whether a conflict or a faulty object fails the run.
        type: raw
        default: false
      pfsense_allow_mass_delete:
        description: Allows removing more than 3, and more than half, of the entries of one kind in a feature.
        type: raw
        default: false
      pfsense_allow_unapplied_edits:
        description: Goes ahead although changes saved in the GUI and not applied will go live too.
        type: raw
        default: false
      pfsense_rebind:
        description: Binds the owner to this cluster even if it is bound to another.
        type: raw
        default: false
      pfsense_take_over:
        description: Names to take from whoever holds them.
        type: list
        elements: str
      pfsense_kubeconfig:
        description: The kubeconfig. Falls back to C(K8S_AUTH_*), E(KUBECONFIG) and C(~/.kube/config).
        type: str
      pfsense_context:
        description: The context in the kubeconfig.
        type: str
      pfsense_manifests:
        description: Files or folders of manifests to read instead of a cluster.
        type: list
        elements: str
      pfsense_in_cluster:
        description: Whether to use the Pod's service account.
        type: raw
        default: false
      pfsense_cluster_timeout:
        description: Seconds to wait for each reply of the API server.
        type: raw
        default: 30
      pfsense_haproxy_enable:
        description: Whether to enable HAProxy if it is disabled.
        type: raw
        default: false
      pfsense_adopt_kpc:
        description: Takes over this cluster's entries from kubernetes-pfsense-controller (kpc).
        type: raw
        default: false
      pfsense_kpc_controller:
        description: kpc's namespace and controller name, by which its ConfigMaps are found.
        type: str
        default: kube-system/kubernetes-pfsense-controller
      pfsense_kpc_controller_id:
        description: kpc's C(controller-id), if its ConfigMap is gone.
        type: str
      pfsense_dns_enabled:
        description: Whether to run the feature of the role C(pfkube.edge.pfsense_dns).
        type: raw
        default: false
      pfsense_ingress_enabled:
        description: Whether to run the feature of the role C(pfkube.edge.pfsense_ingress).
        type: raw
        default: false
      pfsense_services_enabled:
        description: Whether to run the feature of the role C(pfkube.edge.pfsense_services).
        type: raw
        default: false
      pfsense_apiserver_enabled:
        description: Whether to run the feature of the role C(pfkube.edge.pfsense_apiserver).
        type: raw
        default: false
      pfsense_bgp_enabled:
        description: Whether to run the feature of the role C(pfkube.edge.pfsense_bgp).
        type: raw
        default: false
