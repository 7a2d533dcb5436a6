apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "name" . }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "labels" . | nindent 4 }}
{{- $values := .Values }}
{{- $dns := include "on" $values.pfsense_dns_enabled }}
{{- $ingress := include "on" $values.pfsense_ingress_enabled }}
{{- $services := include "on" $values.pfsense_services_enabled }}
{{- $pools := and $services $values.pfsense_services_pools }}
{{- $dnsSources := include "items" (list $values "pfsense_dns_sources" "ingresses,services,gateway_routes") | splitList "," }}
{{- $ingressSources := include "items" (list $values "pfsense_ingress_sources" "ingresses,gateway_routes") | splitList "," }}

{{- /* What is read in all namespaces. The proxy reads every route, to know which hosts to keep off a frontend. */}}
{{- $sources := list }}
{{- if $dns }}
  {{- $sources = concat $sources $dnsSources }}
  {{- if or (has "traefik_routes" $dnsSources) $values.pfsense_services_pools }}{{ $sources = append $sources "services" }}{{ end }}
  {{- if $values.pfsense_dns_frontends }}{{ $sources = concat $sources $ingressSources }}{{ end }}
{{- end }}
{{- if $ingress }}
  {{- $sources = concat $sources $ingressSources (list "ingresses" "gateway_routes" "services" "nodes") }}
  {{- if has "traefik_routes" $dnsSources }}{{ $sources = append $sources "traefik_routes" }}{{ end }}
{{- end }}
{{- if $services }}{{ $sources = concat $sources (list "services" "nodes") }}{{ end }}
{{- if include "on" $values.pfsense_bgp_enabled }}{{ $sources = append $sources "nodes" }}{{ end }}
{{- if $pools }}{{ $sources = append $sources "endpoint_slices" }}{{ end }}

{{- $gateway := "gateway.networking.k8s.io" }}
{{- $kinds := dict
  "ingresses" (list "networking.k8s.io" "ingresses")
  "services" (list "" "services")
  "nodes" (list "" "nodes")
  "gateway_routes" (list $gateway "gateways,listenersets,grpcroutes,httproutes,tlsroutes")
  "gateways" (list $gateway "gateways,listenersets,tcproutes,udproutes")
  "dns_endpoints" (list "externaldns.k8s.io" "dnsendpoints")
  "traefik_routes" (list "traefik.io,traefik.containo.us" "ingressroutes,ingressroutetcps")
  "endpoint_slices" (list "discovery.k8s.io" "endpointslices") }}
{{- $rules := list (list "" "namespaces" "list,watch") }}
{{- range $source, $kind := $kinds }}
  {{- if has $source $sources }}{{ $rules = append $rules (append $kind "list,watch") }}{{ end }}
{{- end }}
{{- if $pools }}{{ $rules = append $rules (list "" "services/status" "patch") }}{{ end }}
{{- if include "on" $values.pfsense_events }}{{ $rules = append $rules (list "" "events" "list,create,patch") }}{{ end }}
{{- include "grant" (dict "root" . "namespace" "" "purpose" "cluster" "rules" $rules) }}

{{- $rules = list (list "coordination.k8s.io" "leases" "create") (list "coordination.k8s.io" "leases" "get,update" (include "name" .)) }}
{{- include "grant" (dict "root" . "namespace" .Release.Namespace "purpose" "lease" "rules" $rules) }}

{{- if and $services (has "declarations" (include "items" (list $values "pfsense_services_sources" "declarations") | splitList ",")) }}
  {{- range include "items" (list $values "pfsense_services_trusted_namespaces" "kube-system") | splitList "," | compact | uniq }}
    {{- include "grant" (dict "root" $ "namespace" . "purpose" "declarations" "rules" (list (list "" "configmaps" "list,watch"))) }}
  {{- end }}
{{- end }}

{{- if $ingress }}
  {{- $allowed := include "items" (list $values "pfsense_ingress_secret_namespaces" "") | splitList "," | compact | uniq }}
  {{- range $allowed }}
    {{- $rules := list (list "" "secrets" "get,list,watch") (list $gateway "referencegrants" "list,watch") }}
    {{- include "grant" (dict "root" $ "namespace" . "purpose" "secrets" "rules" $rules) }}
  {{- end }}
  {{- /* A Secret that is named alone opens no other. It cannot be watched then, and is read with each sync. */}}
  {{- range include "items" (list $values "pfsense_ingress_secrets" "") | splitList "," | compact | uniq }}
    {{- if not (has (dir .) $allowed) }}
      {{- include "grant" (dict "root" $ "namespace" (dir .) "purpose" (printf "secret-%s" (base .)) "rules" (list (list "" "secrets" "get" (base .)))) }}
    {{- end }}
  {{- end }}
{{- end }}
