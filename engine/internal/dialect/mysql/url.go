package mysql

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/url"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	gomysql "github.com/go-sql-driver/mysql"

	"github.com/millrace/millrace/engine/internal/names"
)

const urlShape = "write mysql://user:password@host:3306/database"

// settings are what a URL's query may say.
type settings struct {
	mode, ca, cert, key, socket, timeout, compress, cleartext string
}

// parseURL never quotes the URL, which holds the password.
func parseURL(text, dir string) (*gomysql.Config, error) {
	_, rest, _ := strings.Cut(text, "://")
	config := gomysql.NewConfig()
	// The password runs to the last @, so that it may hold @, /, ? and # as they are.
	if at := strings.LastIndexByte(rest, '@'); at >= 0 {
		user, password, _ := strings.Cut(rest[:at], ":")
		var userErr, passwordErr error
		config.User, userErr = url.PathUnescape(user)
		config.Passwd, passwordErr = url.PathUnescape(password)
		if userErr != nil || passwordErr != nil {
			return nil, errors.New("the user or password holds a % that starts no escape; write it as %25")
		}
		rest = rest[at+1:]
	}
	location, err := url.Parse("mysql://" + rest)
	if err != nil || location.Fragment != "" {
		return nil, errors.New("the URL cannot be read; " + urlShape)
	}
	if config.DBName = strings.TrimPrefix(location.Path, "/"); config.DBName == "" {
		return nil, errors.New("the URL names no database; " + urlShape)
	}
	host := cmp.Or(location.Hostname(), "localhost")
	config.Net, config.Addr = "tcp", net.JoinHostPort(host, cmp.Or(location.Port(), "3306"))
	given, err := readSettings(location.RawQuery)
	if err != nil {
		return nil, err
	}
	return config, given.apply(config, host, dir)
}

func readSettings(rawQuery string) (settings, error) {
	var s settings
	query, err := url.ParseQuery(rawQuery)
	if err != nil {
		return s, errors.New("the URL's options cannot be read; write ?name=value&name=value")
	}
	// Clients spell these as ssl-mode, ssl_mode, sslMode and sslmode.
	fields := map[string]*string{
		"sslmode": &s.mode, "tls": &s.mode, "sslca": &s.ca, "sslrootcert": &s.ca, "sslcert": &s.cert, "sslkey": &s.key,
		"socket": &s.socket, "unixsocket": &s.socket, "connecttimeout": &s.timeout, "timeout": &s.timeout,
		"compress": &s.compress, "allowcleartextpasswords": &s.cleartext,
	}
	for _, name := range slices.Sorted(maps.Keys(query)) {
		switch field := fields[plain(name)]; {
		case name == "charset" && query.Get(name) == "utf8mb4":
		case field == nil:
			return s, fmt.Errorf("the URL has an unknown option %q%s", name, names.Hint(name,
				[]string{"ssl-mode", "ssl-ca", "ssl-cert", "ssl-key", "socket", "connect-timeout", "compress", "allow-cleartext-passwords"}))
		case *field != "" || len(query[name]) > 1:
			return s, fmt.Errorf("the URL sets %q twice", name)
		default:
			*field = query.Get(name)
		}
	}
	return s, nil
}

func plain(name string) string {
	return strings.NewReplacer("-", "", "_", "").Replace(strings.ToLower(name))
}

func within(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

func (s settings) apply(config *gomysql.Config, host, dir string) (err error) {
	if s.socket != "" {
		config.Net, config.Addr = "unix", within(dir, s.socket)
	}
	timeout := cmp.Or(s.timeout, "15")
	if strings.Trim(timeout, "0123456789") == "" {
		timeout += "s"
	}
	if config.Timeout, err = time.ParseDuration(timeout); err != nil || config.Timeout <= 0 {
		return fmt.Errorf("connect-timeout %q is not a time; write seconds, such as 15", s.timeout)
	}
	if config.AllowCleartextPasswords, err = strconv.ParseBool(cmp.Or(s.cleartext, "false")); err != nil {
		return fmt.Errorf("allow-cleartext-passwords is %q; write true or false", s.cleartext)
	}
	compress, err := strconv.ParseBool(cmp.Or(s.compress, "false"))
	if err != nil {
		return fmt.Errorf("compress is %q; write true or false", s.compress)
	}
	return errors.Join(config.Apply(gomysql.EnableCompression(compress)), s.secure(config, host, dir))
}
