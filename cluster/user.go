package cluster

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/tidwall/gjson"
)

// User is who a cluster takes a caller for. Unlike a token or a cookie, it stays the same from one session to the next.
type User struct {
	// Name is empty for an anonymous caller of a cluster that names no users.
	Name string
	// Roles stands for all that the cluster lists of the user's rights.
	Roles string
}

// User asks the cluster. Where that names no users, a caller is known by its credentials alone.
func (c *Cluster) User(ctx context.Context) (User, error) {
	caller := CallerOf(ctx)
	path, names := Path("_plugins", "_security", "authinfo"), []string{"user_name"}
	if c.IsElasticsearch() {
		path, names = Path("_security", "_authenticate"), []string{"username", "authentication_realm.name", "api_key.id"}
	}
	if !c.ForwardsCredentials() || (c.IsElasticsearch() && !caller.HasCredentials()) {
		return caller.byCredentials(), nil
	}
	reply, err := c.Do(ctx, Request{Method: http.MethodGet, Path: path})
	if refusal, ok := errors.AsType[*Error](err); ok && !isFailedSignIn(err) && !isTransient(err) {
		if refusal.Status < http.StatusInternalServerError || c.IsElasticsearch() {
			return caller.byCredentials(), nil
		}
	}
	if err != nil {
		return User{}, err
	}
	if gjson.Get(reply, names[0]).Str == "" {
		return caller.byCredentials(), nil
	}
	return User{Name: textsAt(reply, names...), Roles: textsAt(reply, "roles", "backend_roles")}, nil
}

// textsAt stands for the texts at some paths, in whatever order each lists them.
func textsAt(reply string, paths ...string) string {
	var all [][]string
	for _, found := range gjson.GetMany(reply, paths...) {
		var texts []string
		for _, text := range found.Array() {
			texts = append(texts, text.Str)
		}
		slices.Sort(texts)
		all = append(all, texts)
	}
	return fmt.Sprintf("%q", all)
}

func (c Caller) byCredentials() User {
	if !c.HasCredentials() {
		return User{}
	}
	sent := Caller{Header: c.Header.Clone()}
	sent.Header.Del("X-Forwarded-For") // which differs with the way that a request takes
	return User{Name: "credentials " + sent.Key()}
}
