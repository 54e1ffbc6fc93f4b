apiVersion: v2
name: pplproxy
description: A proxy that answers PPL in front of OpenSearch or Elasticsearch
type: application
version: 0.2.0
appVersion: "0.2.0"
