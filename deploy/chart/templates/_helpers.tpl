{{- define "name" -}}
{{- contains .Chart.Name .Release.Name | ternary .Release.Name (printf "%s-%s" .Release.Name .Chart.Name) | trunc 63 | trimSuffix "-" -}}
{{- end -}}

{{- define "labels" -}}
app.kubernetes.io/name: {{ .Chart.Name }}
app.kubernetes.io/instance: {{ .Release.Name }}
{{- end -}}

{{/* Not empty if a variable is true, in any of its spellings. */}}
{{- define "on" -}}
{{- if has (toString . | lower | trim) (list "true" "yes" "on" "1") }}yes{{ end -}}
{{- end -}}

{{/* Given the values, a variable's name and its default: its items with commas. It may be a list, or such a text. */}}
{{- define "items" -}}
{{- $given := get (index . 0) (index . 1) -}}
{{- if kindIs "slice" $given }}{{ join "," $given }}{{ else }}{{ $given | default (index . 2) | nospace }}{{ end -}}
{{- end -}}

{{- define "settings" -}}
{{- range list "pfsense_password" "pfsense_secondary_password" -}}
{{- if and (get $.Values .) (not (contains "{{" (toString (get $.Values .)))) -}}
{{- fail (printf "%s would be stored in a ConfigMap. Put it into the Secret %s." . $.Values.secret.name) -}}
{{- end -}}
{{- end -}}
{{- range list "pfsense_in_cluster" "pfsense_password_file" "pfsense_watch_listen" "pfsense_watch_lease" -}}
{{- if hasKey $.Values . }}{{ fail (printf "The chart sets %s itself. Take it out of the values." .) }}{{ end -}}
{{- end -}}
{{- $settings := dict
  "pfsense_owner" (required "Set pfsense_owner to this cluster's name on the firewall." .Values.pfsense_owner)
  "pfsense_url" (required "Set pfsense_url to the address of the pfSense GUI." .Values.pfsense_url)
  "pfsense_in_cluster" true
  "pfsense_password_file" (printf "/run/pfkube/secret/%s" .Values.secret.passwordKey)
  "pfsense_watch_listen" (printf ":%d" (int .Values.port))
  "pfsense_watch_lease" (printf "%s/%s" .Release.Namespace (include "name" .)) -}}
{{- with .Values.secret.caKey }}{{ $_ := set $settings "pfsense_ca_path" (printf "/run/pfkube/secret/%s" .) }}{{ end -}}
{{- range $name, $value := .Values -}}
{{- if and (hasPrefix "pfsense_" $name) (not (hasKey $settings $name)) }}{{ $_ := set $settings $name $value }}{{ end -}}
{{- end -}}
{{- toPrettyJson $settings -}}
{{- end -}}

{{/* A Role, or without a namespace a ClusterRole, and its binding. Takes root, namespace, purpose and rules. */}}
{{- define "grant" }}
{{- $kind := .namespace | empty | ternary "ClusterRole" "Role" }}
{{- $name := printf "%s-%s-%s" (include "name" .root) .root.Release.Namespace .purpose }}
{{- range list $kind (printf "%sBinding" $kind) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ . }}
metadata:
  name: {{ $name }}
  {{- with $.namespace }}
  namespace: {{ quote . }}
  {{- end }}
  labels: {{- include "labels" $.root | nindent 4 }}
{{- if eq . $kind }}
rules:
  {{- range $.rules }}
  - apiGroups: {{ splitList "," (index . 0) | toJson }}
    resources: {{ splitList "," (index . 1) | toJson }}
    verbs: {{ splitList "," (index . 2) | toJson }}
    {{- with slice . 3 }}
    resourceNames: {{ toJson . }}
    {{- end }}
  {{- end }}
{{- else }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ include "name" $.root }}, namespace: {{ quote $.root.Release.Namespace }}}
{{- end }}
{{- end }}
{{- end -}}
