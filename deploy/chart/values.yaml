---
# Each top-level value whose name starts with pfsense_ is that variable of the collection. These two are required.
pfsense_owner: ""
pfsense_url: ""

# A Secret that you create in the release's namespace. All its keys are files in /run/pfkube/secret.
secret:
  name: pfsense
  passwordKey: password
  # The CA of the GUI's certificate. Leave it empty if a public CA signed that.
  caKey: ""

# Build it from deploy/Containerfile. The tag is the chart's appVersion unless you set one.
image:
  repository: pfkube-edge
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# One works, and the others wait for its Lease.
replicas: 1
# For the probes and /metrics.
port: 9090
# For the Prometheus Operator: a PodMonitor, and a PrometheusRule with alerts.yml. Your Prometheus may need labels.
monitoring:
  enabled: false
  labels: {}

resources:
  requests: {cpu: 100m, memory: 192Mi}
podAnnotations: {}
nodeSelector: {}
tolerations: []
affinity: {}
