FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -ldflags="-s -w" -o /millrace ./cmd/millrace

FROM alpine:3.22
RUN apk add --no-cache ca-certificates tzdata \
 && adduser -D -u 10001 millrace \
 && install -d -o millrace /workspace
COPY --from=build /millrace /usr/local/bin/millrace
USER 10001
ENTRYPOINT ["millrace", "-C", "/workspace"]
CMD ["serve"]
