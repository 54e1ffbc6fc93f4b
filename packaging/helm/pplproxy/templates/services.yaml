apiVersion: v1
kind: Service
metadata:
  name: {{ include "pplproxy.name" . }}
  labels:
    {{- include "pplproxy.labels" . | nindent 4 }}
  {{- with .Values.service.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: {{ .Values.service.type }}
  selector:
    {{- include "pplproxy.selector" . | nindent 4 }}
  ports:
    - {name: http, port: {{ .Values.service.port }}, targetPort: http}
---
# Its name stands for every pod, so that each finds the one that holds a job, even while that one drains.
apiVersion: v1
kind: Service
metadata:
  name: {{ include "pplproxy.name" . }}-peers
  labels:
    {{- include "pplproxy.labels" . | nindent 4 }}
    app.kubernetes.io/component: peers
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    {{- include "pplproxy.selector" . | nindent 4 }}
  ports:
    - {name: http, port: 9201, targetPort: http}
