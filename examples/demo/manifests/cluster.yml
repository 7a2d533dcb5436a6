---
apiVersion: v1
kind: Service
metadata:
  name: traefik
  namespace: kube-system
spec:
  type: NodePort
  ports:
    - {name: web, port: 80, nodePort: 30080}
---
apiVersion: v1
kind: Node
metadata:
  name: node1
status:
  conditions:
    - {type: Ready, status: "True"}
  addresses:
    - {type: InternalIP, address: 192.0.2.11}
---
apiVersion: v1
kind: Node
metadata:
  name: node2
status:
  conditions:
    - {type: Ready, status: "True"}
  addresses:
    - {type: InternalIP, address: 192.0.2.12}
