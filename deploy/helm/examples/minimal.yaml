# One table, from a cluster with no security but ClickHouse's password.
config:
  kafka:
    brokers: ["kafka:9092"]
    replication: 3 # left out, topics made while a broker is down get fewer copies
  nats: {url: "nats://nats:4222"}
  clickhouse: {url: "http://loader:${CLICKHOUSE_PASSWORD}@clickhouse:8123"}
  pipelines:
    orders:
      source: {ddl: orders.sql, location: "hdfs://namenode:8020/warehouse/shop.db/orders"}
      dedup: {}
      count: [city]
      id: {column: id}
      sink: {table: shop.orders}

files:
  orders.sql: |
    CREATE TABLE shop.orders (order_no bigint, city string)
    PARTITIONED BY (dt string)
    ROW FORMAT DELIMITED FIELDS TERMINATED BY ',';

secretEnv:
  CLICKHOUSE_PASSWORD: {secret: clickhouse, key: password}
