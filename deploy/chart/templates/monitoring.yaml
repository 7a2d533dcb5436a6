{{- if .Values.monitoring.enabled }}
{{- range list "PodMonitor" "PrometheusRule" }}
---
apiVersion: monitoring.coreos.com/v1
kind: {{ . }}
metadata:
  name: {{ include "name" $ }}
  namespace: {{ quote $.Release.Namespace }}
  labels: {{- merge (include "labels" $ | fromYaml) $.Values.monitoring.labels | toYaml | nindent 4 }}
spec:
  {{- if eq . "PodMonitor" }}
  selector:
    matchLabels: {{- include "labels" $ | nindent 6 }}
  podMetricsEndpoints:
    - port: metrics
  {{- else }}
  {{- $.Files.Get "alerts.yml" | fromYaml | toYaml | nindent 2 }}
  {{- end }}
{{- end }}
{{- end }}
