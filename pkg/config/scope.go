package config

// TableScoped reports whether a key is unique within the whole table.
func (p *Pipeline) TableScoped() bool { return p.Dedup != nil && p.Dedup.Scope == ScopeTable }
