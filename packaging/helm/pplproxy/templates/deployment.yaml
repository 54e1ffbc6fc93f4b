{{- $repository := required "set image.repository to where you pushed the image of the Dockerfile" .Values.image.repository }}
{{- $memory := printf "%sMi" (include "pplproxy.memory" .) }}
{{- $scratch := printf "%sMi" (include "pplproxy.scratch" .) }}
{{- $resources := dict "requests" (dict "memory" $memory "ephemeral-storage" $scratch) "limits" (dict "memory" $memory) }}
{{- $delay := include "pplproxy.seconds" (list "shutdown.delay" .Values.config.shutdown.delay) }}
{{- $timeout := include "pplproxy.seconds" (list "shutdown.timeout" .Values.config.shutdown.timeout) -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "pplproxy.name" . }}
  labels:
    {{- include "pplproxy.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels:
      {{- include "pplproxy.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "pplproxy.labels" . | nindent 8 }}
      annotations:
        checksum/config: {{ include "pplproxy.config" . | sha256sum | quote }}
        {{- with .Values.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      # The rest is for cancelled queries to free what they hold on the cluster.
      terminationGracePeriodSeconds: {{ add $delay $timeout 15 }}
      # Kubernetes would set PPLPROXY_* variables for each Service whose name starts so.
      enableServiceLinks: false
      automountServiceAccountToken: false
      {{- with .Values.serviceAccountName }}
      serviceAccountName: {{ . }}
      {{- end }}
      {{- with .Values.image.pullSecrets }}
      imagePullSecrets:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      securityContext:
        {{- toYaml .Values.podSecurityContext | nindent 8 }}
      containers:
        - name: pplproxy
          image: "{{ $repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}"
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args: [serve, --config, /etc/pplproxy/config/pplproxy.yaml]
          env:
            - {name: TMPDIR, value: /scratch}
            {{- with .Values.extraEnv }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          {{- with .Values.secrets.variables }}
          envFrom:
            - secretRef:
                name: {{ . }}
          {{- end }}
          ports:
            - {name: http, containerPort: 9201}
          readinessProbe:
            {{- if (.Values.config.tls).client_ca }}
            # The kubelet has no client certificate.
            tcpSocket: {port: http}
            {{- else }}
            httpGet:
              path: /_pplproxy/health
              port: http
              scheme: {{ include "pplproxy.scheme" . | upper }}
            {{- end }}
            periodSeconds: 10
            # The proxy gives its cluster five seconds.
            timeoutSeconds: 6
          # Only the port is checked, since a restart does not cure a cluster.
          startupProbe:
            tcpSocket: {port: http}
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            tcpSocket: {port: http}
            periodSeconds: 20
            timeoutSeconds: 5
          resources:
            {{- mergeOverwrite $resources (.Values.resources | default dict) | toYaml | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/pplproxy/config, readOnly: true}
            - {name: scratch, mountPath: /scratch}
            {{- if .Values.secrets.files }}
            - {name: secrets, mountPath: /etc/pplproxy/secrets, readOnly: true}
            {{- end }}
            {{- if .Values.tls.secret }}
            - {name: tls, mountPath: /etc/pplproxy/tls, readOnly: true}
            {{- end }}
            {{- with .Values.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        - name: config
          configMap:
            name: {{ include "pplproxy.name" . }}
        - name: scratch
          emptyDir:
            sizeLimit: {{ $scratch }}
        {{- range $name, $secret := dict "secrets" .Values.secrets.files "tls" .Values.tls.secret }}
        {{- if $secret }}
        - name: {{ $name }}
          secret:
            secretName: {{ $secret }}
            defaultMode: 288 # 0440
        {{- end }}
        {{- end }}
        {{- with .Values.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "pplproxy.selector" . | nindent 14 }}
      {{- range $key := list "nodeSelector" "tolerations" "affinity" }}
      {{- with get $.Values $key }}
      {{ $key }}:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- end }}
