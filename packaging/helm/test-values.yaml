# Turns on every optional part of the chart, for scripts/test-packages.sh.
config:
  limits: {memory: 1.5GiB}
  cache: {size: 512MiB}
  connection: {username: pplproxy, ca_cert: /etc/pplproxy/secrets/cluster-ca.pem}
secrets: {variables: proxy-variables, files: proxy-files}
tls: {secret: proxy-tls, hasAuthority: true}
serviceAccountName: pplproxy
monitoring: {serviceMonitor: true, rules: true, labels: {release: prometheus}}
extraEnv: [{name: OTEL_SERVICE_NAME, value: logs}]
extraVolumes: [{name: captures, emptyDir: {}}]
extraVolumeMounts: [{name: captures, mountPath: /captures}]
nodeSelector: {kubernetes.io/os: linux}
