image:
  # Required. No image is published: build the Dockerfile, and push it to a registry of yours.
  repository: ""
  # Empty for the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

replicas: 2

# The proxy's config file; docs/configuration.md lists the keys. Write them nested, not dotted.
# The chart sets listen, limits.spill_dir and peers, and the tls keys if tls.secret is given.
config:
  # Required: the cluster's URL.
  upstream: ""
  limits:
    # A pod's memory request and limit are twice this, plus cache.size.
    memory: 1GiB
    # A pod's scratch volume is this and a quarter more.
    spill_size: 10GiB
  cache:
    enabled: true
    size: 256MiB
    # A dir for kept columns needs a volume of its own, from extraVolumes and extraVolumeMounts.
  log:
    format: json
  # In whole seconds. A pod's grace period follows from them.
  shutdown:
    delay: 5s
    timeout: 25s

# Names of Secrets that you have made. After changing one, restart the pods.
secrets:
  # Its keys become variables, such as PPLPROXY_CONNECTION_PASSWORD and PPLPROXY_LIMITS_PROOF_SECRET.
  variables: ""
  # Its keys become files in /etc/pplproxy/secrets, for keys such as connection.ca_cert.
  files: ""

tls:
  # A Secret of type kubernetes.io/tls, with which the proxy serves HTTPS. The pods also reach each other with it,
  # so beside the Service its certificate must name SERVICE-peers.NAMESPACE.svc. With config.tls.client_ca,
  # it must also be valid as a client certificate.
  secret: ""
  # Whether that Secret has its authority in ca.crt, as cert-manager's do. If not, the pods trust the public authorities.
  hasAuthority: false

service:
  type: ClusterIP
  port: 9201
  annotations: {}

# Merged over the memory and the storage that follow from config.
resources:
  requests:
    cpu: 500m

# For the Prometheus Operator.
monitoring:
  serviceMonitor: false
  # The alerts of files/alerts.yml.
  rules: false
  # The labels by which your Prometheus selects the two.
  labels: {}

# An existing account, for example one that has an AWS role.
serviceAccountName: ""

podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  seccompProfile:
    type: RuntimeDefault

podAnnotations: {}
extraEnv: []
extraVolumes: []
extraVolumeMounts: []
nodeSelector: {}
tolerations: []
affinity: {}
