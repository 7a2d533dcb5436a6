---
# All that a sync reads. Only the playbook watch and the event source need the verb watch.
apiVersion: v1
kind: Namespace
metadata:
  name: pfkube-edge
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: pfkube-edge
  namespace: pfkube-edge
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: pfkube-edge
rules:
  - apiGroups: [""]
    resources: [nodes, services]
    verbs: [list, watch]
  # The UID of kube-system is the cluster's identity, and Gateways admit routes by the labels of their namespaces.
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get, list, watch]
  - apiGroups: [networking.k8s.io]
    resources: [ingresses]
    verbs: [list, watch]
  - apiGroups: [gateway.networking.k8s.io]
    resources: [gateways, grpcroutes, httproutes, listenersets, tlsroutes]
    verbs: [list, watch]
  # Only once dns_endpoints is listed.
  - apiGroups: [externaldns.k8s.io]
    resources: [dnsendpoints]
    verbs: [list, watch]
  # Only once gateways is listed.
  - apiGroups: [gateway.networking.k8s.io]
    resources: [tcproutes, udproutes]
    verbs: [list, watch]
  # Only once traefik_routes is listed.
  - apiGroups: [traefik.io, traefik.containo.us]
    resources: [ingressroutes, ingressroutetcps]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: pfkube-edge
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: pfkube-edge
subjects:
  - kind: ServiceAccount
    name: pfkube-edge
    namespace: pfkube-edge
---
# For the declarations of kubernetes-pfsense-controller. Repeat this pair in each namespace that you trust with them.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: pfkube-edge
  namespace: kube-system
rules:
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: pfkube-edge
  namespace: kube-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: pfkube-edge
subjects:
  - kind: ServiceAccount
    name: pfkube-edge
    namespace: pfkube-edge
