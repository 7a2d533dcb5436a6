---
# Still pending: it gets its address from the pool in variables.yml.
apiVersion: v1
kind: Service
metadata:
  name: game
  namespace: shop
  annotations:
    dns.pfsense.org/hostname: game.example.com
spec:
  type: LoadBalancer
  loadBalancerClass: pfsense.org/edge
  ports:
    - {port: 7777, protocol: UDP, nodePort: 30777}
