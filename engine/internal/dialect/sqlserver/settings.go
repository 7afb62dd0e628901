package sqlserver

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/microsoft/go-mssqldb/msdsn"

	"github.com/millrace/millrace/engine/internal/dialect"
	"github.com/millrace/millrace/engine/internal/names"
)

// settings are a connection's options under the driver's names.
type settings map[string]string

// optionAliases lists every option, with its other names. The driver ignores
// what it does not know, so a misspelt "encrypt" would pass in silence.
var optionAliases = map[string][]string{
	"server":                 {"datasource", "servername", "address", "addr", "host"},
	"instance":               {"instancename"},
	"port":                   {"portnumber"},
	"database":               {"databasename", "initialcatalog"},
	"user id":                {"user", "username", "uid"},
	"password":               {"pwd"},
	"encrypt":                nil,
	"trustservercertificate": nil,
	"hostnameincertificate":  nil,
	"certificate":            nil,
	"servercertificate":      nil,
	"tlsmin":                 nil,
	"app name":               {"applicationname", "app"},
	"applicationintent":      nil,
	"connection timeout":     {"connecttimeout", "logintimeout", "timeout"},
	"dial timeout":           nil,
	"keepalive":              nil,
	"packet size":            nil,
	"failoverpartner":        nil,
	"failoverport":           nil,
	"multisubnetfailover":    nil,
	"workstation id":         nil,
	"snapshot":               nil,
	// These two are in every string that Azure hands out, and concern only the objects of .NET.
	"persistsecurityinfo":      nil,
	"multipleactiveresultsets": nil,
}

var separators = strings.NewReplacer(" ", "", "_", "")

func canonical(name string) string {
	name = separators.Replace(strings.ToLower(name))
	for option, aliases := range optionAliases {
		if name == separators.Replace(option) || slices.Contains(aliases, name) {
			return option
		}
	}
	return ""
}

func (s settings) setOption(position int, name, value string) error {
	option := canonical(name)
	if option == "" {
		known := slices.Sorted(maps.Keys(optionAliases))
		return fmt.Errorf("option %d is not known%s", position, names.Hint(name, known))
	}
	return s.set(option, value)
}

func (s settings) set(option, value string) error {
	if option == "server" {
		return s.setAddress(value)
	}
	return s.store(option, value)
}

func (s settings) store(option, value string) error {
	switch earlier := s[option]; {
	case value == "":
	case earlier != "" && earlier != value:
		return fmt.Errorf("it gives the %s twice", option)
	default:
		s[option] = value
	}
	return nil
}

const defaultLoginTimeout = 30 * time.Second

// target is all that Connect needs of a URL.
type target struct {
	config       msdsn.Config
	loginTimeout time.Duration
	// snapshot is false where the user has given up consistent reads.
	snapshot bool
}

func parseTarget(location string, options dialect.Options) (target, error) {
	s, err := parseLocation(location)
	if err != nil {
		return target{}, err
	}
	var t target
	if t.snapshot, err = strconv.ParseBool(cmp.Or(s["snapshot"], "true")); err != nil {
		return t, errors.New("snapshot must be true or false")
	}
	if err := s.complete(options); err != nil {
		return t, err
	}
	list := "odbc:"
	for option, value := range s {
		list += option + "={" + strings.ReplaceAll(value, "}", "}}") + "};"
	}
	if t.config, err = msdsn.Parse(list); err != nil {
		return t, err
	}
	// The driver would apply this timeout to every read, and so cut off long statements.
	t.loginTimeout, t.config.ConnTimeout = cmp.Or(t.config.ConnTimeout, defaultLoginTimeout), 0
	t.config.DisableRetry = true
	return t, nil
}

func (s settings) complete(options dialect.Options) error {
	if s["instance"] != "" {
		s["server"] += `\` + s["instance"]
	}
	for _, option := range []string{"certificate", "servercertificate"} {
		if path := s[option]; path != "" && !filepath.IsAbs(path) {
			s[option] = filepath.Join(options.Dir, path)
		}
	}
	// The driver leaves the data in the clear and the certificate unchecked unless "encrypt" is given.
	if s["encrypt"] == "" && s["certificate"]+s["servercertificate"]+s["hostnameincertificate"]+s["trustservercertificate"]+s["tlsmin"] != "" {
		s["encrypt"] = "true"
	}
	if version := s["tlsmin"]; version != "" && msdsn.TLSVersionFromString(version) == 0 {
		return errors.New("tlsmin must be 1.0, 1.1, 1.2 or 1.3")
	}
	switch strings.ToLower(s["applicationintent"]) {
	case "readonly":
		s["applicationintent"] = "ReadOnly"
	case "readwrite", "":
	default:
		return errors.New("applicationintent must be ReadOnly or ReadWrite")
	}
	s["packet size"] = cmp.Or(s["packet size"], "8000")
	s["app name"] = cmp.Or(s["app name"], "millrace")
	if options.Tag != "" {
		s["app name"] = fmt.Sprintf("%.80s%s", s["app name"], tagSuffix(options.Tag))
	}
	return nil
}

// tagSuffix ends the program name of a tagged session.
func tagSuffix(tag string) string { return " #" + tag }

// String says where the target is, without secrets.
func (t target) String() string {
	place := t.config.Host + `\` + t.config.Instance
	if t.config.Port != 0 || t.config.Instance == "" {
		place = net.JoinHostPort(t.config.Host, strconv.FormatUint(cmp.Or(t.config.Port, 1433), 10))
	}
	if t.config.Database != "" {
		place += "/" + t.config.Database
	}
	return place
}
