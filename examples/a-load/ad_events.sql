CREATE EXTERNAL TABLE ad.dwd_ad_event_inc (
  event_time bigint,
  event_type string,
  ad_id string,
  ad_name string,
  ad_product_id string,
  ad_product_name string,
  ad_product_price decimal(16,2),
  ad_material_id string,
  ad_material_url string,
  ad_group_id string,
  platform_id string,
  platform_name_en string,
  platform_name_zh string,
  client_country string,
  client_area string,
  client_province string,
  client_city string,
  client_ip string,
  client_device_id string,
  client_os_type string,
  client_os_version string,
  client_browser_type string,
  client_browser_version string,
  client_user_agent string,
  is_invalid_traffic boolean
)
PARTITIONED BY (dt string)
ROW FORMAT DELIMITED FIELDS TERMINATED BY '\t';
