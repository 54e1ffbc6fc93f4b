apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "pplproxy.name" . }}
  labels:
    {{- include "pplproxy.labels" . | nindent 4 }}
data:
  pplproxy.yaml: |
    {{- include "pplproxy.config" . | nindent 4 }}
