# pplproxy's settings. To use a line such as "#limits.memory: 1GiB", remove its #. Then restart the proxy.
# These are the common keys. docs/configuration.md, in /usr/share/doc/pplproxy or in the archive, lists them all.
# A variable overrides a key: PPLPROXY_LIMITS_MEMORY for limits.memory.
version: 1

# The cluster. Separate several nodes with commas.
upstream: http://localhost:9200

# Where clients connect. Use 0.0.0.0:9201 to let other machines in.
listen: 127.0.0.1:9201

# Serve HTTPS. The user pplproxy must be able to read the files that this config names.
#tls.cert: /etc/pplproxy/cert.pem
#tls.key: /etc/pplproxy/key.pem

# The authority that signed the cluster's certificates, if the system does not trust it.
#connection.ca_cert: /etc/pplproxy/cluster-ca.pem

# Queries run with each caller's own credentials. This identity does only the proxy's background work.
#connection.username: pplproxy
#connection.password_file: /etc/pplproxy/password

# On a cluster with security, set this to the same long random text on every proxy. They then keep what
# they have checked about an index over a restart. `openssl rand -hex 32` makes one.
#limits.proof_secret:

# The process needs twice limits.memory, plus cache.size.
#limits.memory: 1GiB
#cache.size: 256MiB

# What does not fit in memory spills to disk, by default up to half of what is free.
# The systemd service can write only to /var/tmp, its default, and under /var/lib/pplproxy.
#limits.spill_dir: /var/tmp
#limits.spill_size: 20GiB

# Keep the columns of recent queries on disk too, when they do not fit in cache.size.
#cache.dir: /var/lib/pplproxy
#cache.dir_size: 10GiB

# How many queries run at once, and how many more may wait.
#limits.concurrent: 64
#limits.queue: 128

# Logs go to standard error, and so to the journal: journalctl -u pplproxy
#log.level: info
#log.format: text
#log.slow_query: 5s

# Behind a load balancer: how long to go on serving with a failing health check before stopping.
#shutdown.delay: 5s

# All the proxies behind that load balancer, so that any of them finds a job or a cursor. A host name stands for all its addresses.
#peers: [http://proxy-1:9201, http://proxy-2:9201]
