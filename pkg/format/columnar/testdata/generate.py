"""Writes the files in this directory with Spark 3.5 and the ORC library that it ships.

Run it with Java 17 and pyspark on the path. types.jsonl.gz is both Spark's input and the rows
that the tests expect.
"""

import glob
import gzip
import json
import os
import random
import shutil
import tempfile

from pyspark.sql import SparkSession

HERE = os.path.dirname(os.path.abspath(__file__))
SCRATCH = tempfile.mkdtemp()
ZONE = "Asia/Shanghai"
spark = (
    SparkSession.builder.master("local[1]")
    .config("spark.ui.enabled", "false")
    .config("spark.driver.host", "127.0.0.1")
    .config("spark.driver.extraJavaOptions", f"-Duser.timezone={ZONE}")
    .config("spark.sql.session.timeZone", ZONE)
    .config("spark.sql.warehouse.dir", SCRATCH)
    .getOrCreate()
)
rng = random.Random(1)


def save(frame, name, conf=None, options=None):
    for key, value in (conf or {}).items():
        spark.conf.set("spark.sql." + key, value)
    kind = name.rsplit(".", 1)[1]
    frame.coalesce(1).write.options(**(options or {})).format(kind).save(f"{SCRATCH}/{name}")
    shutil.copy(glob.glob(f"{SCRATCH}/{name}/part-*")[0], f"{HERE}/{name}")
    for key in conf or {}:
        spark.conf.unset("spark.sql." + key)


def maybe(value):
    return None if rng.random() < 0.15 else value


def some(make):
    return maybe([make() for _ in range(rng.randrange(4))])


def whole(bits):
    return rng.choice([-(1 << bits - 1), (1 << bits - 1) - 1, rng.randrange(-9, 9), rng.randrange(100)])


def decimal(precision, scale):
    digits = str(rng.choice([10**precision - 1, 1, 50 * 10**scale, rng.randrange(1, 10**precision)]))
    digits = digits.rjust(scale + 1, "0")
    return f"{rng.choice(['', '-'])}{digits[:-scale]}.{digits[-scale:]}"


def day():
    return f"{rng.choice([1902, 1969, 1988, 2025, 2100, 9999])}-{rng.randint(1, 12):02}-{rng.randint(1, 28):02}"


def word():
    return rng.choice(["", "red", "green", "北京", "a longer phrase, past thirty-two bytes"])


def row(i):
    return {
        "id": i,
        "flag": maybe(rng.random() < 0.5),
        "tiny": maybe(whole(8)),
        "small": maybe(whole(16)),
        "spiky": rng.randrange(-20, 100) + (1 << 30 if i % 97 == 50 else 0),
        "falling": 10**12 - i * i - rng.randrange(2),
        "big": maybe(whole(64)),
        "single": maybe(rng.randrange(-99, 99) + 0.5),
        "wide": maybe(rng.randrange(-99, 99) + 0.25),
        "price": maybe(decimal(7, 2)),
        "amount": maybe(decimal(16, 4)),
        "huge": maybe(decimal(38, 10)),
        "color": maybe(word()),
        "name": maybe(f"name {i}" if i > 100 else word()),
        "raw": maybe(rng.randbytes(rng.randrange(3)).hex()),
        "day": maybe(day()),
        "at": maybe(f"{day()} 13:{rng.randrange(60):02}:07{rng.choice(['', '.25', '.000001', '.999999'])}"),
        "grid": some(lambda: some(lambda: maybe(rng.randrange(9)))),
        "tags": maybe({key: some(lambda: maybe(word())) for key in sorted(word() for _ in range(rng.randrange(3)))}),
        "point": maybe({"x": maybe(i), "inner": maybe({"label": maybe(word())})}),
        "items": some(lambda: maybe({"k": maybe(word()), "v": maybe(decimal(5, 2))})),
        "nothing": None,
    }


rows = [row(i) for i in range(300)]
with open(f"{SCRATCH}/rows.json", "w") as out:
    out.writelines(json.dumps(r) + "\n" for r in rows)
with gzip.GzipFile(f"{HERE}/types.jsonl.gz", "wb", mtime=0) as out:
    for r in rows:
        out.write(json.dumps(list(r.values()), ensure_ascii=False, separators=(",", ":")).encode() + b"\n")
types = spark.read.schema(
    """id int, flag boolean, tiny tinyint, small smallint, spiky int, falling bigint, big bigint, single float,
    wide double, price decimal(7,2), amount decimal(16,4), huge decimal(38,10), color string, name string,
    raw string, day string, at string, grid array<array<int>>, tags map<string,array<string>>,
    point struct<x:int,inner:struct<label:string>>, items array<struct<k:string,v:decimal(5,2)>>, nothing string"""
).json(f"{SCRATCH}/rows.json")
types = types.withColumns({"day": types.day.cast("date"), "at": types.at.cast("timestamp")})
types = types.selectExpr(*["unhex(raw) raw" if c == "raw" else c for c in types.columns]).cache()

small_blocks = {"orc.compress.size": 256, "orc.buffer.size.enforce": "true", "orc.create.index": "false"}
for codec in ["none", "zlib", "snappy", "zstd", "lz4", "lzo"]:
    save(types, f"types.{codec}.orc", options={"compression": codec, **small_blocks})
save(types, "types.v11.orc", options={"compression": "zlib", "orc.write.format": "0.11"})

small_pages = {"parquet.page.row.count.limit": 100, "parquet.dictionary.page.size": 256}
for codec in ["gzip", "snappy", "lz4"]:
    save(types, f"types.{codec}.parquet", options={"compression": codec, **small_pages})
save(types, "types.none.parquet", options={"compression": "none", "parquet.page.write-checksum.enabled": "false"})
save(types, "types.legacy.parquet", {"parquet.writeLegacyFormat": "true"}, {"compression": "zstd"})
save(
    types,
    "types.v2.parquet",
    {"parquet.writeLegacyFormat": "true", "parquet.outputTimestampType": "TIMESTAMP_MICROS"},
    {"compression": "zstd", "parquet.writer.version": "v2", "parquet.enable.dictionary": "false", **small_pages},
)

clocks = spark.sql(
    """select date(t) day, timestamp(t) at from values ('2025-03-10 01:30:00'), ('0001-01-01 00:00:00'),
    ('1000-03-01 12:00:00'), ('1582-10-04 23:59:59.5'), ('1582-10-15 00:00:00'), ('1899-06-01 00:00:00'),
    ('1900-06-01 00:00:00'), ('1988-07-01 12:00:00'), ('9999-12-31 23:59:59.999999') v(t)"""
)
save(clocks, "clocks.orc")
for mode in ["LEGACY", "CORRECTED"]:
    for stored in ["INT96", "TIMESTAMP_MICROS"]:
        conf = {"datetimeRebaseModeInWrite": mode, "int96RebaseModeInWrite": mode, "outputTimestampType": stored}
        save(clocks, f"clocks.{mode}.{stored}.parquet".lower(), {"parquet." + k: v for k, v in conf.items()})

save(spark.sql("select 1 _col0, 'one' _col1"), "unnamed.orc")
save(spark.sql("select 'two' NAME, 2 Id"), "named.orc")
save(spark.sql("select string(null) s from range(5000)"), "nulls.orc", options={"orc.dictionary.key.threshold": 1})
save(
    spark.sql("select 0 operation, 1L originalTransaction, 0 bucket, 0L rowId, 1L currentTransaction, struct(7 id) row"),
    "acid.orc",
)

# Spark has no unions, instants, chars or keys, so those go through the library itself.
jvm = spark._jvm
orc = jvm.org.apache.orc


def write_orc(name, schema, count, fill, adjust=lambda options: options):
    schema = orc.TypeDescription.fromString(schema)
    options = adjust(orc.OrcFile.writerOptions(jvm.org.apache.hadoop.conf.Configuration()).setSchema(schema))
    writer = orc.OrcFile.createWriter(jvm.org.apache.hadoop.fs.Path(f"{SCRATCH}/{name}"), options)
    batch = schema.createRowBatch()
    batch.reset()
    fill(field(batch, "cols"))
    batch.getClass().getField("size").setInt(batch, count)
    writer.addRowBatch(batch)
    writer.close()
    shutil.copy(f"{SCRATCH}/{name}", f"{HERE}/{name}")


def field(value, name):
    return value.getClass().getField(name).get(value)


def set_null(vector, i):
    vector.getClass().getField("noNulls").setBoolean(vector, False)
    field(vector, "isNull")[i] = True


def fill_rare(columns):
    union, instant, date, char, counts = columns
    numbers, texts = field(union, "fields")
    field(numbers, "vector")[0] = 42
    field(union, "tags")[1] = 1
    texts.setVal(1, "text".encode())
    set_null(union, 2)
    set_null(numbers, 3)
    for i in range(4):
        field(instant, "time")[i], field(instant, "nanos")[i] = 1741541400000, i
        field(date, "vector")[i] = -719162 + i
        char.setVal(i, "北京ab"[: i + 1].encode())
        field(field(counts, "keys"), "vector")[i] = i // 2
        field(field(counts, "values"), "vector")[i] = i
    date.changeCalendar(True, False)
    set_null(field(counts, "keys"), 3)
    field(counts, "lengths")[0] = 4


write_orc(
    "rare.orc",
    "struct<u:uniontype<int,string>,at:timestamp with local time zone,day:date,c:char(4),m:map<int,int>>",
    4,
    fill_rare,
    lambda options: options.setProlepticGregorian(True),
)
keys = orc.InMemoryKeystore().addKey("test", orc.EncryptionAlgorithm.AES_CTR_128, bytes(16))
write_orc(
    "encrypted.orc",
    "struct<id:int,secret:int>",
    1,
    lambda columns: None,
    lambda options: options.setKeyProvider(keys).encrypt("test:secret"),
)
shutil.rmtree(SCRATCH)
