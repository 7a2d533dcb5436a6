---
apiVersion: v1
kind: List
items:
  - {apiVersion: v1, kind: Namespace, metadata: {name: kube-system, uid: 0b6f1a52-7c1d-4e0a-9d55-2f6a3c8e4b71}}
  - apiVersion: v1
    kind: Node
    metadata: {name: n1}
    status: {addresses: [{type: InternalIP, address: 192.0.2.11}]}
  - apiVersion: networking.k8s.io/v1
    kind: Ingress
    metadata:
      name: web
      namespace: shop
      annotations:
        dns.pfsense.org/enabled: "true"
        external-dns.alpha.kubernetes.io/hostname: www.example.com
        haproxy-ingress-proxy.pfsense.org/enabled: "true"
        haproxy-ingress-proxy.pfsense.org/frontend: lan-http, wan-http
        haproxy-ingress-proxy.pfsense.org/backend: traefik
    spec:
      rules:
        - host: shop.example.com
          http:
            paths:
              - {path: /cart, pathType: Prefix, backend: &web {service: {name: web, port: {number: 80}}}}
              - {path: /, pathType: Exact, backend: *web}
        - {host: "*.apps.example.com", http: {paths: [{path: /, pathType: Prefix, backend: *web}]}}
        - {http: {paths: [{path: /status, pathType: Prefix, backend: *web}]}}
    status: {loadBalancer: {ingress: [{ip: 198.51.100.10}]}}
  - apiVersion: v1
    kind: Service
    metadata:
      name: db
      namespace: shop
      annotations:
        dns.pfsense.org/hostname: db.apps.example.com
        haproxy-service.pfsense.org/enabled: "true"
        haproxy-service.pfsense.org/ports: sql:5433
        haproxy-service.pfsense.org/targets: nodes
        haproxy-service.pfsense.org/proxy-protocol: v2
    spec:
      type: LoadBalancer
      loadBalancerSourceRanges: [192.0.2.0/25]
      ports: [{name: sql, port: 5432, nodePort: 30432}]
    status: {loadBalancer: {ingress: [{ip: 198.51.100.11}, {ip: "2001:db8::11"}]}}
  - apiVersion: v1
    kind: ConfigMap
    metadata: {name: traefik, namespace: kube-system, labels: {pfsense.org/type: declarative}}
    data:
      data: |
        resources:
          - type: backend
            definition: {name: traefik, log-health-checks: "yes"}
            ha_servers: [{type: node-static, definition: {name: s1, address: 192.0.2.50, port: 80, cookie: one}}]
  - apiVersion: gateway.networking.k8s.io/v1
    kind: Gateway
    metadata: {name: edge, namespace: shop}
    spec: {gatewayClassName: example, listeners: [{name: http, protocol: HTTP, port: 80}]}
    status: {addresses: [{value: 198.51.100.12}]}
  - apiVersion: gateway.networking.k8s.io/v1
    kind: HTTPRoute
    metadata: {name: blog, namespace: shop}
    spec: {parentRefs: [{name: edge}], hostnames: ["*.blog.example.com"]}
    status: {parents: [{parentRef: {name: edge}, conditions: [{type: Accepted, status: "True"}]}]}
