package mysql

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"

	gomysql "github.com/go-sql-driver/mysql"
)

// secure follows the mysql client: TLS where the server offers it, and verified once a CA is named.
func (s settings) secure(config *gomysql.Config, host, dir string) error {
	secure := &tls.Config{ServerName: host, MinVersion: tls.VersionTLS12}
	if s.ca != "" {
		authorities, err := os.ReadFile(within(dir, s.ca))
		if err != nil {
			return fmt.Errorf("ssl-ca: %w", err)
		}
		if secure.RootCAs = x509.NewCertPool(); !secure.RootCAs.AppendCertsFromPEM(authorities) {
			return fmt.Errorf("ssl-ca: %s holds no PEM certificate", s.ca)
		}
		s.mode = cmp.Or(s.mode, "verify_ca")
	}
	if s.cert != "" || s.key != "" {
		pair, err := tls.LoadX509KeyPair(within(dir, s.cert), within(dir, s.key))
		if err != nil {
			return fmt.Errorf("ssl-cert and ssl-key: %w", err)
		}
		secure.Certificates, s.mode = []tls.Certificate{pair}, cmp.Or(s.mode, "required")
	}
	switch plain(s.mode) {
	case "disabled", "disable", "false":
		secure = nil
	case "", "preferred", "prefer":
		secure.InsecureSkipVerify, config.AllowFallbackToPlaintext = true, true
	case "required", "require", "skipverify":
		secure.InsecureSkipVerify = true
	case "verifyca":
		if s.ca == "" {
			return errors.New("ssl-mode=verify_ca needs ssl-ca")
		}
		secure.InsecureSkipVerify, secure.VerifyConnection = true, verifyChain(secure.RootCAs)
	case "verifyidentity", "verifyfull", "true":
	default:
		return fmt.Errorf("ssl-mode is %q; choose from disabled, preferred, required, verify_ca, verify_identity", s.mode)
	}
	if s.ca != "" && (secure == nil || secure.InsecureSkipVerify && secure.VerifyConnection == nil) {
		return fmt.Errorf("ssl-mode=%s does not check ssl-ca; write verify_ca or verify_identity", s.mode)
	}
	config.TLS = secure
	return nil
}

// verifyChain checks who signed the server's certificate, but not whose name it bears.
func verifyChain(roots *x509.CertPool) func(tls.ConnectionState) error {
	return func(state tls.ConnectionState) error {
		options := x509.VerifyOptions{Roots: roots, Intermediates: x509.NewCertPool()}
		for _, certificate := range state.PeerCertificates[1:] {
			options.Intermediates.AddCert(certificate)
		}
		_, err := state.PeerCertificates[0].Verify(options)
		return err
	}
}
