# A local trial without security: Dashboards on 5601 reaches OpenSearch only
# through pplproxy, which is on 9201.
services:
  opensearch:
    image: opensearchproject/opensearch:3.5.0
    environment:
      discovery.type: single-node
      DISABLE_SECURITY_PLUGIN: "true"
      DISABLE_INSTALL_DEMO_CONFIG: "true"
      OPENSEARCH_JAVA_OPTS: -Xms1g -Xmx1g
    healthcheck:
      test: ["CMD", "curl", "-fs", "http://localhost:9200/_cluster/health"]
      interval: 5s
      retries: 60

  pplproxy:
    build: .
    environment:
      PPLPROXY_UPSTREAM: http://opensearch:9200
    ports: ["127.0.0.1:9201:9201"]
    depends_on:
      opensearch: {condition: service_healthy}

  dashboards:
    image: opensearchproject/opensearch-dashboards:3.5.0
    environment:
      OPENSEARCH_HOSTS: '["http://pplproxy:9201"]'
      DISABLE_SECURITY_DASHBOARDS_PLUGIN: "true"
    ports: ["127.0.0.1:5601:5601"]
    depends_on: [pplproxy]
