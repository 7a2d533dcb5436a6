---
apiVersion: v1
kind: List
items:
  - {apiVersion: v1, kind: Namespace, metadata: {name: kube-system, uid: 0b6f1a52-7c1d-4e0a-9d55-2f6a3c8e4b71}}
  - apiVersion: v1
    kind: Node
    metadata: {name: n1}
    status: {addresses: [{type: InternalIP, address: 192.0.2.11}], conditions: [{type: Ready, status: "True"}]}
  - apiVersion: v1
    kind: Service
    metadata: {name: traefik, namespace: traefik}
    spec: {type: LoadBalancer, ports: [{name: web, port: 80}, {name: websecure, port: 443}]}
    status: {loadBalancer: {ingress: [{ip: 192.0.2.50}]}}
  - apiVersion: networking.k8s.io/v1
    kind: Ingress
    metadata: {name: shop, namespace: shop}
    spec:
      tls: [{hosts: [shop.example.com], secretName: shop}]
      rules:
        - host: shop.example.com
          http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: shop, port: {number: 80}}}}]}
    status: {loadBalancer: {ingress: [{ip: 192.0.2.50}]}}
  - apiVersion: networking.k8s.io/v1
    kind: Ingress
    metadata: {name: paused, namespace: shop, annotations: {pfsense.org/paused: "true"}}
    spec: {rules: [{host: paused.example.com}]}
    status: {loadBalancer: {ingress: [{ip: 192.0.2.50}]}}
  - apiVersion: traefik.io/v1alpha1
    kind: IngressRoute
    metadata: {name: blog, namespace: shop}
    spec: {routes: [{kind: Rule, match: "Host(`blog.example.com`)", services: [{name: blog, port: 80}]}]}
  - apiVersion: externaldns.k8s.io/v1alpha1
    kind: DNSEndpoint
    metadata: {name: records, namespace: shop}
    spec: {endpoints: [{dnsName: mail.example.com, recordType: A, targets: [192.0.2.25]}]}
  - apiVersion: v1
    kind: Service
    metadata:
      name: db
      namespace: shop
      annotations: {dns.pfsense.org/hostname: db.example.com, service.pfsense.org/pool: lan, service.pfsense.org/share: a}
    spec: {type: LoadBalancer, loadBalancerClass: pfsense.org/edge, ports: [{port: 5432, nodePort: 30432}]}
  - apiVersion: v1
    kind: Service
    metadata:
      name: game
      namespace: shop
      annotations: {service.pfsense.org/mode: forward, service.pfsense.org/addresses: 192.0.2.202}
    spec:
      type: LoadBalancer
      loadBalancerClass: pfsense.org/edge
      loadBalancerSourceRanges: [192.0.2.0/24]
      ports: [{port: 7777, protocol: UDP, nodePort: 30777}]
