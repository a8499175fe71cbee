package orc

import (
	"time"

	"github.com/hivetail/hivetail/pkg/format/columnar"
	"github.com/hivetail/hivetail/pkg/format/evolve"
)

// The kinds of stream that hold a column's values. The others are indexes.
const (
	presentStream    = 0
	dataStream       = 1
	lengthStream     = 2
	dictionaryStream = 3
	secondaryStream  = 5
	streamKinds      = 6
)

// The bits of a column's encoding.
const (
	usesDictionary = 1
	usesVersion2   = 2
)

// stripeColumn is a column's part of one stripe.
type stripeColumn struct {
	codec      codec
	sections   [streamKinds]*columnar.Section
	encoding   int64
	entries    int64 // of its dictionary
	writerZone string
	hiveZone   *time.Location
}

func (c *stripeColumn) open(s *stream, kind int) { s.reset(c.sections[kind], c.codec) }

func (c *stripeColumn) openIntegers(r *integerRuns, kind int, signed bool) {
	c.open(&r.in, kind)
	r.version2, r.signed = c.encoding&usesVersion2 != 0, signed
	r.reset()
}

// zone is the writer's. Hive wrote none before 1.2, and reads those files in its own.
func (c *stripeColumn) zone() (*time.Location, error) {
	return evolve.WriterZone(c.writerZone, c.hiveZone)
}

func (f *file) startStripe(index int, sections *columnar.Sections) error {
	info := f.stripes[index]
	end := info.offset + info.indexBytes + info.dataBytes
	message, err := f.codec.readMetadata(f.in, end, info.footerBytes)
	if err != nil {
		return err
	}
	// A column that is selected twice has two nodes, and each reads at its own pace.
	columns := make([]stripeColumn, len(f.nodes))
	byID := make(map[int64][]*stripeColumn, len(f.nodes))
	for i, n := range f.nodes {
		byID[n.id] = append(byID[n.id], &columns[i])
	}
	var zone string
	offset, encodings := info.offset, int64(0)
	err = eachField(message, func(field field) error {
		switch field.number {
		case 1:
			var kind, id, size int64
			if err := varints(field.bytes, &kind, &id, &size); err != nil {
				return err
			}
			if offset += size; offset > end {
				return columnar.Damagedf("its streams overrun the stripe")
			}
			for _, c := range byID[id] {
				if kind < streamKinds {
					if c.sections[kind], err = sections.Add(offset-size, size); err != nil {
						return err
					}
				}
			}
		case 2:
			for _, c := range byID[encodings] {
				if err := varints(field.bytes, &c.encoding, &c.entries); err != nil {
					return err
				}
			}
			encodings++
		case 3:
			zone = string(field.bytes)
		}
		return nil
	})
	if err != nil {
		return err
	}
	for i, n := range f.nodes {
		c := &columns[i]
		if n.id >= encodings || c.encoding > usesDictionary|usesVersion2 {
			return columnar.Damagedf("a column has no known encoding")
		}
		c.codec, c.writerZone, c.hiveZone = f.codec, zone, f.zone
		if err := n.start(c); err != nil {
			return err
		}
	}
	return sections.Load()
}
