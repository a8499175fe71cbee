apiVersion: v2
name: hivetail
description: Keeps ClickHouse tables equal to Hive tables, continuously and exactly once
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.27.0-0"
home: https://github.com/hivetail/hivetail
keywords: [hive, hdfs, clickhouse, kafka]
