CREATE EXTERNAL TABLE visits (
  name string,
  month string,
  n int
)
ROW FORMAT DELIMITED FIELDS TERMINATED BY ',';
