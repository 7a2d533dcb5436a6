---
# The further rights that pfsense_events needs. Apply it after rbac.yml.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: pfkube-edge-events
rules:
  # A run lists its own Events, so as not to repeat them.
  - apiGroups: [""]
    resources: [events]
    verbs: [list, create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: pfkube-edge-events
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: pfkube-edge-events
subjects:
  - kind: ServiceAccount
    name: pfkube-edge
    namespace: pfkube-edge
