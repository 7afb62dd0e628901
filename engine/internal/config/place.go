package config

// Place remembers where the settings struct that embeds it was written.
type Place struct{ node *Node }

// Pos is where the settings begin.
func (p Place) Pos() Pos {
	if p.node == nil {
		return Pos{}
	}
	return p.node.Pos
}

// Has tells a setting that was written from one that took its default.
func (p Place) Has(key string) bool { return p.node.index(key) >= 0 }

// At is where a setting was written, or else Pos.
func (p Place) At(key string) Pos {
	if i := p.node.index(key); i >= 0 {
		return p.node.Keys[i].Pos
	}
	return p.Pos()
}
