# The four services with Apache Kafka, NATS and ClickHouse, loading examples/a-load/warehouse.
# For trying hivetail on one machine: see docs/kubernetes.md.
name: hivetail

x-hivetail: &hivetail
  build: .
  working_dir: /etc/hivetail
  read_only: true
  restart: unless-stopped
  environment:
    CLICKHOUSE_PASSWORD: &password ${CLICKHOUSE_PASSWORD:-hivetail}
    HIVETAIL_API_TOKEN: ${HIVETAIL_API_TOKEN:-hivetail}
  volumes:
    - ./deploy/compose:/etc/hivetail:ro
    - ./examples/a-load:/data:ro
    - /var/lib/hivetail
    - /tmp
  # Each waits for these by itself.
  depends_on: [kafka, nats, clickhouse]

services:
  ingest:
    <<: *hivetail
    command: [ingest, -c, hivetail.yaml]
    ports: ["127.0.0.1:8080:8080"]
  dedup:
    <<: *hivetail
    command: [dedup, -c, hivetail.yaml]
  idgen:
    <<: *hivetail
    command: [idgen, -c, hivetail.yaml]
  sink:
    <<: *hivetail
    command: [sink, -c, hivetail.yaml]

  kafka:
    image: apache/kafka:3.9.1
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      # One broker cannot give groups and transactions their usual three replicas.
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
    volumes: ["kafka:/var/lib/kafka/data"]
  nats:
    image: nats:2
    command: [--config, /etc/nats/nats.conf]
    volumes: ["./deploy/compose/nats.conf:/etc/nats/nats.conf:ro", "nats:/data"]
  clickhouse:
    image: clickhouse/clickhouse-server:26.7
    environment:
      CLICKHOUSE_USER: loader
      CLICKHOUSE_PASSWORD: *password
    ports: ["127.0.0.1:8123:8123"]
    volumes: ["clickhouse:/var/lib/clickhouse"]

volumes:
  kafka: {}
  nats: {}
  clickhouse: {}
