---
# As `kubectl get -o yaml` saves them, cut down to the fields that matter.
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: storefront
  namespace: shop
spec:
  tls:
    # run.sh makes this Secret.
    - {hosts: [shop.example.com, api.example.com], secretName: storefront}
  rules:
    - host: shop.example.com
      http:
        paths:
          - path: /
            pathType: Prefix
            backend: {service: {name: storefront, port: {number: 80}}}
    - host: api.example.com
      http:
        paths:
          - path: /v1
            pathType: Prefix
            backend: {service: {name: api, port: {number: 80}}}
status:
  loadBalancer:
    ingress:
      - ip: 198.51.100.10
---
apiVersion: v1
kind: Service
metadata:
  name: database
  namespace: shop
  annotations:
    # The second name is held by an override that was made by hand, so it is skipped.
    dns.pfsense.org/hostname: db.example.com, nas.example.com
spec:
  type: LoadBalancer
  ports:
    - port: 5432
status:
  loadBalancer:
    ingress:
      - ip: 198.51.100.11
