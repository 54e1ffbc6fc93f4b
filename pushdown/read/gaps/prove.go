package gaps

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"pplproxy/catalog"
	"pplproxy/cluster"
	"pplproxy/internal/schema"
	"pplproxy/pushdown"
)

var (
	errNoProofs = errors.New("these indices do not let a document be known again")
	// errRestricted says that the caller may not see all that others do.
	errRestricted = errors.New("the caller cannot add to the proofs that all share")
	errRewritten  = errors.New("a shard's history changed during the look")
)

// foundEarly ends a look that gaps in plain sight have made needless.
type foundEarly struct{ gaps []*pushdown.Gap }

func (*foundEarly) Error() string { return "the index lacks values" }

// shard is what one check knows of one shard.
type shard struct {
	catalog.Shard
	// key names its proof. It is empty if none can be kept.
	key   catalog.Key
	proof proof
	// suspects are those of every proof that the check has relied on.
	suspects suspects
	// pending are the unchecked numbers that may be candidates, of which there are so many.
	pending    spans
	candidates int64
	// newest is the highest number that the check has seen.
	newest int64
}

// prover brings the proofs of a check's shards up to what it needs.
type prover struct {
	*check
	shards []*shard
	// private is set for a caller who may see only a part of an index. Such proofs are the
	// caller's own, and never settle: only their tally shows that the part is the same. They
	// speak only for the search's fields, since others may be masked.
	private  bool
	suffixes []string
	// rules waits to learn what may be hidden from the caller.
	rules   func() (rules, error)
	visible map[*schema.Layout]fieldSet
	started time.Time
}

var proofs = catalog.NewFact[proof](0)

// restricted has the callers who lately could not add to the shared proofs of a source.
var restricted = catalog.NewFact[bool](10 * time.Minute)

// prove returns the table's shards, each with what its proof leaves to look at for this search alone.
func (c *check) prove(ctx context.Context) ([]*shard, error) {
	if cluster.IsRemote(c.Table.Pattern) || !c.Table.HasSeqNos() {
		return nil, errNoProofs
	}
	const mostAttempts = 4
	caller := catalog.CallerKey(ctx, c.Table.Cluster, c.Table.Written)
	private, _ := restricted.Recall(c.Catalog, caller)
	private = private || !c.Table.Everywhere(func(index schema.Index) bool { return !index.HasSearchPipeline })
	for range mostAttempts {
		known, confirm, err := c.identify(ctx)
		if err != nil {
			return nil, err
		}
		p := c.newProver(ctx, known, private)
		err = p.run(ctx)
		switch confirmed, failure := confirm(); {
		case !private && (errors.Is(err, errRestricted) || cluster.IsDenied(err)): // a role may cover an alias, and not its indices
			private = true
			restricted.Remember(c.Catalog, caller, true)
		case errors.Is(err, errRewritten):
		case err != nil:
			return nil, err
		case confirmed || failure != nil:
			return p.shards, failure
		}
	}
	return nil, errNoProofs
}

func (c *check) newProver(ctx context.Context, known identity, private bool) *prover {
	p := &prover{check: c, private: private, suffixes: []string{".keyword"}, visible: map[*schema.Layout]fieldSet{}, started: time.Now()}
	for _, gap := range c.Gaps {
		if suffix := suffixOf(gap); suffix != "" && !slices.Contains(p.suffixes, suffix) {
			p.suffixes = append(p.suffixes, suffix)
		}
	}
	slices.Sort(p.suffixes)
	scope := strings.Join(p.suffixes, ",")
	if private {
		scope += string(catalog.CallerKey(ctx, c.Table.Written, c.fields(), c.maskable()))
	}
	for number := range known.shards {
		for _, name := range c.Table.Indices {
			index := c.Table.Index(name)
			if (index.Shards > 0 && number >= index.Shards) || (c.onlyLate() && c.hasFirstMapping(index)) {
				continue
			}
			s := &shard{Shard: catalog.Shard{Index: name, Number: number}}
			if uuid := known.uuids[name]; uuid != "" {
				s.key = catalog.Key(fmt.Sprint(uuid, "/", number, "/", scope))
			}
			if kept, _ := proofs.Recall(c.Catalog, s.key); p.canUse(s, kept) {
				s.proof = kept
			}
			p.shards = append(p.shards, s)
		}
	}
	return p
}

// canUse is false if a field of the search may have been hidden from those who looked.
func (p *prover) canUse(s *shard, kept proof) bool {
	return kept.Visible == nil || !slices.ContainsFunc(p.Gaps, func(gap *pushdown.Gap) bool {
		return !kept.Visible.has(digestOf(gap.Source)) && p.Table.Index(s.Index).Layout.Maps(gap.Source)
	})
}

func (p *prover) run(ctx context.Context) error {
	if err := p.confirmAll(ctx, p.shards); err != nil {
		return err
	}
	if err := p.spareLongLook(ctx); err != nil {
		return err
	}
	worthwhile := p.plan()
	if pendingIn(worthwhile) >= longLook {
		if found, err := p.having(ctx, exactlyMissing); err != nil {
			return err
		} else if len(found) > 0 {
			return &foundEarly{found}
		}
	}
	err := p.lookAt(ctx, worthwhile)
	if len(worthwhile) > 0 {
		p.save(ctx, longLook)
	} else {
		p.save(ctx, 20*longLook) // a live index should not cost a write for every query
	}
	for _, s := range p.shards {
		if len(s.pending) > 0 {
			p.left += s.candidates
		}
	}
	return err
}

// longLook is the number of documents from which a look is worth more requests to avoid it, or to keep its result.
const longLook = 5000

// spareLongLook asks for the proofs that take a request of their own.
func (p *prover) spareLongLook(ctx context.Context) error {
	unchecked := slices.DeleteFunc(slices.Clone(p.shards), func(s *shard) bool { return len(s.pending) == 0 })
	var candidates int64
	for _, s := range unchecked {
		candidates += s.candidates
	}
	if candidates < longLook {
		return nil
	}
	if p.onlyLate() {
		if err := p.learnFirstMappings(ctx); err != nil {
			return err
		}
		unchecked = slices.DeleteFunc(unchecked, func(s *shard) bool {
			if p.hasFirstMapping(p.Table.Index(s.Index)) {
				s.pending = nil
			}
			return s.pending == nil
		})
	}
	if p.private || len(unchecked) == 0 {
		return nil
	}
	stored := p.Store.load(ctx, p.Catalog, p.Table.Cluster, unchecked)
	unchecked = slices.DeleteFunc(unchecked, func(s *shard) bool {
		kept, found := stored[s.key]
		return !found || !p.canUse(s, kept) || s.pending.without(kept.covered()...).size() == s.pending.size()
	})
	for _, s := range unchecked {
		s.proof = stored[s.key].merged(s.proof)
		p.keep(s)
	}
	return p.confirmAll(ctx, unchecked)
}

// plan returns the shards whose pending numbers are worth a look that is kept. A search for a few
// documents does not pay for all those between them, until many such searches together have.
func (p *prover) plan() (worthwhile []*shard) {
	const mostSurplus, trifle = 4, 1000
	var needed, planned int64
	for _, s := range p.shards {
		switch {
		case len(s.pending) == 0:
			continue
		case s.key != "" && p.scripts() && s.pending.size() <= mostSurplus*(s.candidates+s.proof.spent)+trifle:
			worthwhile = append(worthwhile, s)
			planned += s.pending.size()
		default:
			planned += s.candidates
			s.proof.spent += s.candidates
			p.keep(s)
		}
		needed += s.candidates
	}
	if p.Budget == 0 || planned <= p.Budget {
		return worthwhile
	}
	if p.overBudget = needed > p.Budget; p.overBudget {
		for _, s := range p.shards {
			s.pending = nil
		}
	}
	return nil
}

func (p *prover) scripts() bool { return p.Gaps[0].Scripts }

// keep remembers a shard's proof for later queries.
func (p *prover) keep(s *shard) {
	if s.key == "" {
		return
	}
	p.keeping.Lock()
	defer p.keeping.Unlock()
	latest, _ := proofs.Recall(p.Catalog, s.key)
	if s.proof.Lineage == "" && latest.Lineage != "" { // a search's own look must not displace a proof
		latest.spent = max(latest.spent, s.proof.spent)
		proofs.RememberSized(p.Catalog, s.key, latest, latest.bytes())
		return
	}
	kept := s.proof.merged(latest)
	proofs.RememberSized(p.Catalog, s.key, kept, kept.bytes())
}

// admit fails unless the caller sees all that the shard's proof speaks of. It starts a proof where there is none.
func (p *prover) admit(s *shard) error {
	rules, err := p.rules()
	if err != nil {
		return err
	}
	if rules.onDocuments && !p.private {
		return errRestricted
	}
	var visible fieldSet
	if layout := p.Table.Index(s.Index).Layout; rules.onFields {
		if p.visible[layout] == nil {
			p.visible[layout] = fieldsOf(layout)
		}
		visible = p.visible[layout]
	}
	latest, _ := proofs.Recall(p.Catalog, s.key)
	switch {
	case visible != nil && !p.private && (!visible.hasAll(latest.Visible) || !visible.hasAll(s.proof.Visible)):
		return errRestricted
	case s.proof.Lineage == "":
		s.proof.Lineage = rand.Text()
		s.proof.Visible = visible
	case visible != nil && (s.proof.Visible == nil || !visible.hasAll(s.proof.Visible)):
		s.proof.Lineage = rand.Text()
		s.proof.Visible = slices.DeleteFunc(slices.Clone(visible), func(digest uint64) bool {
			return s.proof.Visible != nil && !s.proof.Visible.has(digest)
		})
	}
	return nil
}

// rules are those that may apply to a caller. Those on documents hide them, or mask their values.
type rules struct{ onDocuments, onFields bool }

// askRules starts to find them out, once.
func (p *prover) askRules(ctx context.Context) {
	if p.rules != nil {
		return
	}
	p.rules = catalog.Beside(func() (rules, error) {
		if p.Catalog.IsUnsecured(ctx, p.Table.Cluster) {
			return rules{}, nil
		}
		if p.private {
			return rules{onDocuments: true, onFields: true}, p.checkUnmasked(ctx)
		}
		access, err := p.Catalog.Access(ctx, p.Table)
		return rules{onDocuments: access.Masking, onFields: true}, err
	})
}

// save stores the proofs that have grown by some documents together.
func (p *prover) save(ctx context.Context, least int64) {
	var total int64
	grown := map[catalog.Key]proof{}
	for _, s := range p.shards {
		if s.proof.unsaved > 0 && !p.private {
			total += s.proof.unsaved
			grown[s.key] = s.proof
		}
	}
	if total < least || p.Store == nil {
		return
	}
	for _, s := range p.shards {
		if _, saved := grown[s.key]; saved {
			s.proof.unsaved = 0
			p.keep(s)
		}
	}
	p.Store.save(ctx, p.Catalog, p.Table.Cluster, grown)
}

// isGrowing guesses whether a shard has new documents.
func (s *shard) isGrowing() bool { return time.Since(s.proof.grew) < 5*time.Minute }

func pendingIn(shards []*shard) (numbers int64) {
	for _, s := range shards {
		numbers += s.pending.size()
	}
	return numbers
}
