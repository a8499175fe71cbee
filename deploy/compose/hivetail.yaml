state_dir: /var/lib/hivetail
listen: ":8080"
memory: 512MiB
api:
  token: ${HIVETAIL_API_TOKEN}
  advertise: http://${HOSTNAME}:8080
kafka: {brokers: ["kafka:9092"]}
nats: {url: "nats://nats:4222"}
clickhouse: {url: "http://loader:${CLICKHOUSE_PASSWORD}@clickhouse:8123"}

pipelines:
  ad_events:
    source: {ddl: /data/ad_events.sql, location: /data/warehouse}
    dedup: {}
    count: [client_city]
    id: {column: id}
    sink: {table: ad_report.events}
