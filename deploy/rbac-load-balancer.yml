---
# The further rights that pfsense_services_pools needs. Apply it after rbac.yml.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: pfkube-edge-load-balancer
rules:
  - apiGroups: [""]
    resources: [services/status]
    verbs: [patch]
  # For port forwards to Services with externalTrafficPolicy Local.
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: pfkube-edge-load-balancer
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: pfkube-edge-load-balancer
subjects:
  - kind: ServiceAccount
    name: pfkube-edge
    namespace: pfkube-edge
