package cluster

import "os"

// Secret returns the client key or the password of the service identity, and whether there is such an identity.
// One that signs for AWS has no secret that lasts.
func (o Options) Secret() (secret string, hasIdentity bool, err error) {
	if o.ClientKey != "" {
		key, err := os.ReadFile(o.ClientKey)
		return string(key), true, err
	}
	_, inURL, err := parseAddresses(o.URL)
	if err != nil {
		return "", false, err
	}
	user, err := o.user(inURL)
	password, _ := user.Password()
	return password, user != nil || o.AWSRegion != "", err
}
