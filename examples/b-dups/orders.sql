CREATE EXTERNAL TABLE shop.orders (
  order_id bigint,
  area int,
  type string,
  amount decimal(10,2)
)
PARTITIONED BY (year string, month string, day string)
ROW FORMAT DELIMITED FIELDS TERMINATED BY '\t';
