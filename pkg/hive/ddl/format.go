package ddl

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hivetail/hivetail/pkg/hive"
)

// Format prints a CREATE EXTERNAL TABLE that Hive accepts and that Parse reads back.
func Format(t *hive.Table) string {
	var b strings.Builder
	b.WriteString("CREATE EXTERNAL TABLE ")
	if t.Database != "" {
		b.WriteString(quoteName(t.Database) + ".")
	}
	b.WriteString(quoteName(t.Name) + " " + formatColumns(t.Columns))
	if len(t.PartitionKeys) > 0 {
		b.WriteString("\nPARTITIONED BY " + formatColumns(t.PartitionKeys))
	}
	rest := maps.Clone(t.Storage.Properties)
	b.WriteString(formatStorage(t.Storage, rest))
	if t.Storage.Location != "" {
		b.WriteString("\nLOCATION " + quote(t.Storage.Location))
	}
	b.WriteString(formatProperties("TBLPROPERTIES", rest))
	return b.String() + ";\n"
}

// formatStorage prints ROW FORMAT and STORED AS, and deletes the properties that they cover.
func formatStorage(s hive.Storage, properties map[string]string) string {
	inputFormat, serDe := cmp.Or(s.InputFormat, hive.TextInputFormat), cmp.Or(s.SerDe, hive.LazySimpleSerDe)
	storedAs := "INPUTFORMAT " + quote(inputFormat) + "\nOUTPUTFORMAT 'org.apache.hadoop.hive.ql.io.HiveIgnoreKeyTextOutputFormat'"
	impliedSerDe := hive.LazySimpleSerDe
	if i := slices.IndexFunc(fileFormats, func(f fileFormat) bool { return f.inputFormat == inputFormat }); i >= 0 {
		storedAs, impliedSerDe = fileFormats[i].name, fileFormats[i].serDe
	}
	var rowFormat string
	if serDe != impliedSerDe {
		rowFormat = "\nROW FORMAT SERDE " + quote(serDe)
	} else if serDe == hive.LazySimpleSerDe {
		rowFormat = formatDelimiters(properties)
	}
	return rowFormat + "\nSTORED AS " + storedAs
}

func formatDelimiters(properties map[string]string) string {
	delimiter, ok := properties["field.delim"]
	if !ok || cmp.Or(properties["serialization.format"], delimiter) != delimiter {
		return ""
	}
	delete(properties, "serialization.format")
	text := "\nROW FORMAT DELIMITED"
	for _, clause := range delimiterClauses {
		if value, ok := properties[clause.property]; ok && (clause.property != "line.delim" || value == "\n") {
			text += "\n  " + clause.phrase + " " + quote(value)
			delete(properties, clause.property)
		}
	}
	return text
}

func formatColumns(columns []hive.Column) string {
	lines := make([]string, len(columns))
	for i, c := range columns {
		lines[i] = quoteName(c.Name) + " " + formatType(c.Type) + formatComment(c)
	}
	return formatList(lines)
}

func formatComment(c hive.Column) string {
	if c.Comment == "" {
		return ""
	}
	return " COMMENT " + quote(c.Comment)
}

// formatType differs from Type.String in quoting the names of fields, which may be keywords.
func formatType(t hive.Type) string {
	var parts []string
	for _, inner := range []*hive.Type{t.Key, t.Elem} {
		if inner != nil {
			parts = append(parts, formatType(*inner))
		}
	}
	for _, f := range t.Fields {
		if t.Kind == hive.Struct {
			parts = append(parts, quoteName(f.Name)+":"+formatType(f.Type)+formatComment(f))
		} else {
			parts = append(parts, formatType(f.Type))
		}
	}
	if parts == nil {
		return t.String()
	}
	return t.Kind.String() + "<" + strings.Join(parts, ",") + ">"
}

func formatProperties(keyword string, properties map[string]string) string {
	if len(properties) == 0 {
		return ""
	}
	var lines []string
	for _, key := range slices.Sorted(maps.Keys(properties)) {
		lines = append(lines, quote(key)+"="+quote(properties[key]))
	}
	return "\n" + keyword + " " + formatList(lines)
}

func formatList(lines []string) string { return "(\n  " + strings.Join(lines, ",\n  ") + "\n)" }

func quoteName(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }

func quote(text string) string {
	var b strings.Builder
	b.WriteByte('\'')
	for _, c := range []byte(text) {
		switch {
		case c == '\'' || c == '\\':
			b.Write([]byte{'\\', c})
		case c == '\t':
			b.WriteString(`\t`)
		case c == '\n':
			b.WriteString(`\n`)
		case c < ' ' || c == 0x7f || c == ';': // Hive's shell ends a statement at any semicolon
			fmt.Fprintf(&b, `\%03o`, c)
		default:
			b.WriteByte(c)
		}
	}
	return b.String() + "'"
}
