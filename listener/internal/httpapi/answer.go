package httpapi

import (
	"encoding/json"
	"fmt"
	"net/http"
	"time"
)

// answer is a status code and the value that its body encodes.
type answer struct {
	code int
	body any
}

func refuse(code int, format string, args ...any) answer {
	return answer{code, struct {
		Error string `json:"error"`
	}{fmt.Sprintf(format, args...)}}
}

func (a answer) write(w http.ResponseWriter) {
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(writeTimeout)) // Every connection of net/http has one.
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(a.code)
	_ = json.NewEncoder(w).Encode(a.body) // The client has gone.
}

type handler func(http.ResponseWriter, *http.Request) answer

func (h handler) ServeHTTP(w http.ResponseWriter, r *http.Request) { h(w, r).write(w) }
