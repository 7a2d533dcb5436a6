---
# The further rights that pfsense_ingress_secret_namespaces and pfsense_ingress_secrets need, in one namespace:
#   kubectl apply --namespace shop -f deploy/rbac-secrets.yml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: pfkube-edge-secrets
rules:
  # This reaches any Secret of the namespace by its name. Add resourceNames to narrow it.
  # With list and watch too, the playbook watch sees a renewal at once.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get]
  # For Gateways of other namespaces.
  - apiGroups: [gateway.networking.k8s.io]
    resources: [referencegrants]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: pfkube-edge-secrets
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: pfkube-edge-secrets
subjects:
  - kind: ServiceAccount
    name: pfkube-edge
    namespace: pfkube-edge
