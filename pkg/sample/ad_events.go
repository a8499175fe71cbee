package sample

import (
	"fmt"
	"strings"
)

const (
	adDayStart = 1686096000000 // 2023-06-07 UTC, in milliseconds
	adDay      = 86400000

	adCount     = 5000
	deviceKinds = 4000
	// Nine devices in ten are seen once. The rest come back often.
	regularDevices = 20000
)

// AdEvents is a day of advertising events: 25 columns, about 350 bytes a row, with Chinese text.
// One row in twenty repeats an earlier one, from any file.
func AdEvents() Table {
	columns := []column{{"event_time", "BIGINT", "Int64"}}
	addStrings := func(names string) {
		for name := range strings.FieldsSeq(names) {
			columns = append(columns, column{name, "STRING", "String"})
		}
	}
	addStrings("event_type ad_id ad_name ad_product_id ad_product_name")
	columns = append(columns, column{"ad_product_price", "DECIMAL(16,2)", "Decimal(16,2)"})
	addStrings(`ad_material_id ad_material_url ad_group_id platform_id platform_name_en platform_name_zh
		client_country client_area client_province client_city client_ip client_device_id
		client_os_type client_os_version client_browser_type client_browser_version client_user_agent`)
	columns = append(columns, column{"is_invalid_traffic", "BOOLEAN", "Bool"})

	world := adWorld{ads: ads(), platforms: platforms(), places: places(), devices: devices()}
	return Table{
		Name:         "ad.dwd_ad_event_inc",
		Partition:    "dt=2023-06-07",
		FullRows:     4_000_000,
		columns:      columns,
		clauses:      "PARTITIONED BY (`dt` STRING)\nROW FORMAT DELIMITED FIELDS TERMINATED BY '\\t'",
		repeatsOneIn: 20,
		appendRow:    world.appendRow,
	}
}

// AdEventsTarget is the CREATE TABLE of the ClickHouse table that AdEvents goes into. Each extra
// is a further column, such as "id UInt64".
func AdEventsTarget(table string, extra ...string) string {
	columns := strings.Replace(AdEvents().Structure(), " Bool", " UInt8", 1)
	return fmt.Sprintf("CREATE TABLE %s (%s) ENGINE = MergeTree ORDER BY (event_time, ad_name, event_type, "+
		"client_province, client_city, client_os_type, client_browser_type, is_invalid_traffic)",
		table, strings.Join(append([]string{columns}, extra...), ", "))
}

// adWorld holds runs of columns that belong together, each ending in a tab.
type adWorld struct{ ads, platforms, places, devices []string }

func (w adWorld) appendRow(line []byte, position int64, d *dice) []byte {
	// No two positions within a day's worth of milliseconds share a time, so no two rows are equal
	// by chance. The multiplier shares no factor with their number.
	line = appendInt(line, adDayStart+int(position%adDay*53398139%adDay), '\t')
	if d.below(8) == 0 {
		line = append(line, "click\t"...)
	} else {
		line = append(line, "impression\t"...)
	}
	line = append(line, w.ads[d.skewed(len(w.ads))]...)
	line = append(line, w.platforms[d.skewed(len(w.platforms))]...)

	device := d.Uint64()
	if d.below(10) == 0 {
		device = scramble(uint64(d.below(regularDevices)))
	}
	var owner dice // a device keeps its place, address and browser
	owner.Seed(device, device)
	place := owner.skewed(len(w.places))
	line = append(line, w.places[place]...)
	line = appendInt(line, 110+place, '.')
	line = appendInt(line, owner.below(2), '.')
	line = appendInt(line, owner.below(256), '.')
	line = appendInt(line, 1+owner.below(254), '\t')
	line = append(appendHex(appendHex(line, device, 16), owner.Uint64(), 16), '\t')
	line = append(line, w.devices[owner.skewed(len(w.devices))]...)

	if d.below(30) == 0 {
		return append(line, "true\n"...)
	}
	return append(line, "false\n"...)
}
