{{/* The name leaves room for "-peers", and always has "pplproxy" in it, by which the alerts find their job. */}}
{{- define "pplproxy.name" -}}
{{- if contains "pplproxy" .Release.Name -}}
{{ .Release.Name }}
{{- else -}}
{{ .Release.Name | trunc 48 | trimSuffix "-" }}-pplproxy
{{- end -}}
{{- end -}}

{{- define "pplproxy.selector" -}}
app.kubernetes.io/name: pplproxy
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "pplproxy.labels" -}}
{{ include "pplproxy.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end -}}

{{- define "pplproxy.scheme" -}}
{{ if or .Values.tls.secret (.Values.config.tls).cert }}https{{ else }}http{{ end }}
{{- end -}}

{{- define "pplproxy.peersHost" -}}
{{ include "pplproxy.name" . }}-peers.{{ .Release.Namespace }}.svc
{{- end -}}

{{/* Takes a key's name and its size as the proxy reads it, and gives whole MiB, rounded up. */}}
{{- define "pplproxy.mebibytes" -}}
{{- $text := index . 1 | toString | lower | nospace -}}
{{- if not (regexMatch `^\d+(\.\d+)?[kmgt]i?b?$` $text) -}}
{{- fail (printf "config.%s: %v is not a size such as 256MiB" (index . 0) (index . 1)) -}}
{{- end -}}
{{- $units := dict "k" 1e3 "m" 1e6 "g" 1e9 "t" 1e12 "ki" 1024 "mi" 1048576 "gi" 1073741824 "ti" 1099511627776 -}}
{{- divf (mulf (regexFind `^[\d.]+` $text) (get $units (regexFind `[kmgt]i?` $text))) 1048576 | ceil | int64 -}}
{{- end -}}

{{- define "pplproxy.seconds" -}}
{{- if not (regexMatch `^(0|[1-9]\d*)s$` (index . 1 | toString)) -}}
{{- fail (printf "config.%s: write %v in whole seconds, such as 30s" (index . 0) (index . 1)) -}}
{{- end -}}
{{- index . 1 | trimSuffix "s" -}}
{{- end -}}

{{/* In MiB, by the rule of docs/deployment.md. */}}
{{- define "pplproxy.memory" -}}
{{- $memory := include "pplproxy.mebibytes" (list "limits.memory" .Values.config.limits.memory) | mul 2 | max 128 -}}
{{- if ne (toString .Values.config.cache.enabled) "false" -}}
{{- $memory = include "pplproxy.mebibytes" (list "cache.size" .Values.config.cache.size) | add $memory -}}
{{- end -}}
{{- $memory -}}
{{- end -}}

{{/* In MiB. Request bodies and the journals of moves lie beside the spill files. */}}
{{- define "pplproxy.scratch" -}}
{{- div (include "pplproxy.mebibytes" (list "limits.spill_size" .Values.config.limits.spill_size) | mul 5) 4 -}}
{{- end -}}

{{/* Takes a section of the config, and fails if it holds what must not be in a ConfigMap. */}}
{{- define "pplproxy.refuseSecrets" -}}
{{- range $key, $value := . -}}
{{- if kindIs "map" $value -}}
{{- include "pplproxy.refuseSecrets" $value -}}
{{- else if and $value (or (regexMatch `(^|\.)(password|proof_secret|headers)$` $key) (regexMatch `://[^/,]*:[^/,]*@` (toString $value))) -}}
{{- fail (printf "the key %s of config holds a secret; put it in a Secret, and name that in secrets.variables or secrets.files" $key) -}}
{{- end -}}
{{- end -}}
{{- end -}}

{{- define "pplproxy.config" -}}
{{- $_ := required "set config.upstream to the cluster's URL" .Values.config.upstream -}}
{{- include "pplproxy.refuseSecrets" .Values.config -}}
{{- $peers := printf "%s://%s:9201" (include "pplproxy.scheme" .) (include "pplproxy.peersHost" .) -}}
{{- $own := dict "version" 1 "listen" ":9201" "limits" (dict "spill_dir" "/scratch") "peers" (list $peers) -}}
{{- if .Values.tls.secret -}}
{{- $_ := set $own "tls" (dict "cert" "/etc/pplproxy/tls/tls.crt" "key" "/etc/pplproxy/tls/tls.key") -}}
{{- if .Values.tls.hasAuthority -}}
{{- $_ := set $own "peer_ca" "/etc/pplproxy/tls/ca.crt" -}}
{{- end -}}
{{- end -}}
{{- mergeOverwrite (deepCopy .Values.config) $own | toYaml -}}
{{- end -}}
