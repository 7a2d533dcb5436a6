---
apiVersion: v2
name: pfkube-edge
description: Keeps a pfSense firewall in step with this cluster
type: application
version: 0.2.0
appVersion: 0.2.0
