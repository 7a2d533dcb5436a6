---
collections:
  - name: https://github.com/kubernetes-sigs/kubespray
    type: git
    version: v2.31.0
