# Every connection secured, with two replicas of each service, and monitoring.
config:
  kafka:
    brokers: ["kafka-0.kafka:9093", "kafka-1.kafka:9093"]
    replication: 3
    tls:
      ca_file: /etc/hivetail/ca/ca.crt
      cert_file: /etc/hivetail/kafka/tls.crt
      key_file: /etc/hivetail/kafka/tls.key
    # For Kerberos: mechanism gssapi, with `kerberos` as under hdfs, and its mounts in every service.
    sasl: {mechanism: scram-sha-512, username: hivetail, password: "${KAFKA_PASSWORD}"}
  nats:
    url: tls://nats:4222
    credentials_file: /etc/hivetail/nats/hivetail.creds
    tls: {ca_file: /etc/hivetail/ca/ca.crt}
  clickhouse:
    url: https://loader@clickhouse:8443
    password: ${CLICKHOUSE_PASSWORD}
    tls: {ca_file: /etc/hivetail/ca/ca.crt}
  hdfs:
    kerberos:
      principal: hivetail@EXAMPLE.COM
      keytab: /etc/hivetail/keytab/hivetail.keytab
      krb5_conf: /etc/hivetail/krb5/krb5.conf
  metastore:
    uri: thrift://metastore:9083
    principal: hive/_HOST@EXAMPLE.COM
  pipelines:
    orders:
      source: {table: shop.orders}
      dedup: {key: [order_no]}
      id: {column: id}
      sink: {table: shop.orders, batch_rows: 2000000}
      shards: 4

secretEnv:
  CLICKHOUSE_PASSWORD: {secret: clickhouse, key: password}
  KAFKA_PASSWORD: {secret: kafka-user, key: password}
mounts:
  ca: {configMap: company-ca}
  kafka: {secret: kafka-client-tls}
  nats: {secret: nats-user}
  keytab: {secret: hivetail-keytab, services: [ingest]}
  krb5: {configMap: krb5, services: [ingest]}
hadoop: {configMap: hadoop}
apiToken: {secret: hivetail-api}

ingest: {replicas: 2}
dedup: {replicas: 2, memory: 4GiB}
sink: {replicas: 2}

serviceMonitor: {enabled: true}
alerts: {enabled: true}
dashboard: {enabled: true}
