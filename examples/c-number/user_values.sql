CREATE EXTERNAL TABLE user_values (
  userid bigint,
  value string
)
ROW FORMAT DELIMITED FIELDS TERMINATED BY '\t' NULL DEFINED AS '';
