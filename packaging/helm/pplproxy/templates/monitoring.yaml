{{- if .Values.monitoring.serviceMonitor }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ include "pplproxy.name" . }}
  labels:
    {{- merge (include "pplproxy.labels" . | fromYaml) .Values.monitoring.labels | toYaml | nindent 4 }}
spec:
  selector:
    matchLabels:
      {{- include "pplproxy.selector" . | nindent 6 }}
      app.kubernetes.io/component: peers
  endpoints:
    - port: http
      path: /_pplproxy/metrics
      scheme: {{ include "pplproxy.scheme" . }}
      {{- if .Values.tls.secret }}
      tlsConfig:
        serverName: {{ include "pplproxy.peersHost" . }}
        {{- if .Values.tls.hasAuthority }}
        ca:
          secret: {name: {{ .Values.tls.secret }}, key: ca.crt}
        {{- end }}
        {{- if (.Values.config.tls).client_ca }}
        cert:
          secret: {name: {{ .Values.tls.secret }}, key: tls.crt}
        keySecret: {name: {{ .Values.tls.secret }}, key: tls.key}
        {{- end }}
      {{- end }}
{{- end }}
{{- if .Values.monitoring.rules }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "pplproxy.name" . }}
  labels:
    {{- merge (include "pplproxy.labels" . | fromYaml) .Values.monitoring.labels | toYaml | nindent 4 }}
spec:
  {{- .Files.Get "files/alerts.yml" | nindent 2 }}
{{- end }}
