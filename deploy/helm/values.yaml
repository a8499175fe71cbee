# docs/kubernetes.md explains these, and examples/ has two whole files.

image:
  repository: hivetail
  tag: "" # the chart's appVersion
  pullPolicy: IfNotPresent
  pullSecrets: [] # names of Secrets

# hivetail's configuration file (docs/configuration.md), without state_dir, listen, memory and api,
# which the chart sets. It needs kafka, clickhouse and pipelines, and nats if a pipeline has id.
config: {}

# Files beside the configuration, by name, such as those that source.ddl names.
files: {}

# Environment variables from existing Secrets, for ${NAME} in config.
#   CLICKHOUSE_PASSWORD: {secret: clickhouse, key: password}
secretEnv: {}

# Plain environment variables.
env: {}

# Existing Secrets and ConfigMaps, each mounted at /etc/hivetail/NAME: certificates, keytabs,
# krb5.conf, NATS credentials. `services` keeps one from the services that it does not list.
#   kafka: {secret: kafka-client-tls}
#   keytab: {secret: hivetail-keytab, services: [ingest]}
mounts: {}

hadoop:
  configMap: "" # an existing one, with core-site.xml and hdfs-site.xml
  userName: hivetail # for HDFS without Kerberos

# The token that guards row data and changes. Without a Secret of yours, the chart makes one.
apiToken:
  secret: ""
  key: token

# `memory` is the process's memory setting and the container's request. Its limit is a quarter more.
# Each service may also have its own nodeSelector, tolerations, affinity and priorityClassName.
ingest:
  replicas: 1
  memory: 1GiB
  cpu: 500m
dedup:
  replicas: 1
  memory: 2GiB
  cpu: 500m
  persistence:
    enabled: true # without, a pod that moves restores its state from Kafka
    size: 20Gi
    storageClass: "" # the cluster's default
idgen: # left out without config.nats
  replicas: 2
  memory: 256MiB
  cpu: 50m
sink:
  replicas: 1
  memory: 1GiB
  cpu: 500m

# For the pods of every service.
pod:
  labels: {}
  annotations: {}
  serviceAccountName: ""
  priorityClassName: ""
  nodeSelector: {}
  tolerations: []
  affinity: {}
  hostAliases: []
  volumes: []
  volumeMounts: []
  ipv6: false # the pods' first address is an IPv6 one
  securityContext:
    runAsNonRoot: true
    runAsUser: 65532
    runAsGroup: 65532
    fsGroup: 65532
    fsGroupChangePolicy: OnRootMismatch
    seccompProfile: {type: RuntimeDefault}

disruptionBudget:
  enabled: true
  maxUnavailable: 1 # of each service

# These two need the Prometheus Operator. Give them the labels that your Prometheus selects by.
serviceMonitor:
  enabled: false
  labels: {}
  interval: 15s
alerts:
  enabled: false
  labels: {}
  lagSeconds: 300
  runbookURL: https://github.com/hivetail/hivetail/blob/main/docs/runbook.md
  # By alert: enabled, for, and labels to add or change.
  #   HivetailLagHigh: {for: 15m, labels: {severity: critical}}
  overrides: {}

# A ConfigMap for Grafana's sidecar.
dashboard:
  enabled: false
  labels: {grafana_dashboard: "1"}
  annotations: {}
