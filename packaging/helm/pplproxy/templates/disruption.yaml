{{- if gt (int .Values.replicas) 1 -}}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ include "pplproxy.name" . }}
  labels:
    {{- include "pplproxy.labels" . | nindent 4 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      {{- include "pplproxy.selector" . | nindent 6 }}
{{- end }}
