package postgres

import (
	"net/url"
	"path/filepath"
	"regexp"
	"strings"
)

var (
	firstOption = regexp.MustCompile(`\?[A-Za-z_]+=`)
	fileOption  = regexp.MustCompile(`[?&](sslrootcert|sslcert|sslkey|passfile)=[^&]+`)
	delimiters  = strings.NewReplacer("@", "%40", "/", "%2F", " ", "%20")
)

// DriverURL rewrites a URL as users write it into the one that pgx must be given, and leaves
// such a one as it is. The password runs to the last @ before the options, where pgx would
// take its tail for a host or database and show it in errors. Files are found from dir.
func DriverURL(location, dir string) string {
	scheme, rest, found := strings.Cut(strings.TrimPrefix(location, "jdbc:"), "://")
	if !found {
		return location
	}
	address, options := rest, ""
	if at := firstOption.FindStringIndex(rest); at != nil {
		address, options = rest[:at[0]], rest[at[0]:]
	}
	if at := strings.LastIndexByte(address, '@'); at >= 0 {
		address = delimiters.Replace(address[:at]) + address[at:]
	}
	return strings.ToLower(scheme) + "://" + address + fileOption.ReplaceAllStringFunc(options, func(option string) string {
		name, value, _ := strings.Cut(option, "=")
		path, err := url.PathUnescape(value)
		if err != nil || dir == "" || path == "system" || filepath.IsAbs(path) {
			return option
		}
		if path, err = filepath.Abs(filepath.Join(dir, path)); err != nil {
			return option
		}
		return name + "=" + strings.ReplaceAll(url.QueryEscape(path), "+", "%20")
	})
}
