# The orders example: a shop and a warehouse on PostgreSQL, and a worker between them.
#
#   docker compose up --build
#   docker compose exec postgres psql -U postgres shop
#
# The passwords are for trying things out, so ports are published on loopback only.
name: millrace

x-millrace: &millrace
  build: .
  environment:
    SHOP_URL: postgres://postgres:millrace@postgres/shop?sslmode=disable
    WAREHOUSE_URL: postgres://postgres:millrace@postgres/warehouse?sslmode=disable
  volumes:
    - ./examples/orders:/workspace:ro

services:
  postgres:
    image: postgres:18
    command: [postgres, -c, wal_level=logical]
    environment:
      POSTGRES_PASSWORD: millrace
    ports: ["127.0.0.1:${POSTGRES_PORT:-5432}:5432"]
    configs:
      - {source: databases, target: /docker-entrypoint-initdb.d/databases.sql}
    volumes:
      - postgres:/var/lib/postgresql
      - ./examples/orders:/example:ro
    healthcheck:
      # Over TCP, which opens only after the databases are made.
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, postgres]
      interval: 2s
      retries: 60

  migrate:
    <<: *millrace
    command: [migrate]
    depends_on:
      postgres: {condition: service_healthy}

  # The triggers call functions that migrate makes. They are added on the first start only.
  triggers:
    image: postgres:18
    environment:
      PGHOST: postgres
      PGUSER: postgres
      PGPASSWORD: millrace
      PGDATABASE: shop
    entrypoint:
      - sh
      - -ec
      - |
        count=$$(psql -Atc "SELECT count(*) FROM pg_trigger WHERE tgrelid = 'orders'::regclass AND NOT tgisinternal")
        [ "$$count" -gt 0 ] || psql -v ON_ERROR_STOP=1 --single-transaction -f /example/triggers.sql
    volumes:
      - ./examples/orders:/example:ro
    depends_on:
      migrate: {condition: service_completed_successfully}

  worker:
    <<: *millrace
    command: [serve]
    restart: unless-stopped
    stop_grace_period: 1m
    depends_on:
      triggers: {condition: service_completed_successfully}

  mysql:
    profiles: [mysql]
    image: mysql:9
    environment:
      MYSQL_ROOT_PASSWORD: millrace
      MYSQL_DATABASE: warehouse
    ports: ["127.0.0.1:${MYSQL_PORT:-3306}:3306"]

  # Starts only with ACCEPT_EULA=Y in your environment, which accepts Microsoft's licence.
  sqlserver:
    profiles: [sqlserver]
    image: mcr.microsoft.com/mssql/server:2022-latest
    environment:
      ACCEPT_EULA:
      MSSQL_SA_PASSWORD: Millrace-2022
    ports: ["127.0.0.1:${SQLSERVER_PORT:-1433}:1433"]

configs:
  databases:
    content: |
      CREATE DATABASE shop;
      CREATE DATABASE warehouse;
      \connect shop
      \include /example/shop.sql
      \connect warehouse
      \include /example/warehouse.sql

volumes:
  postgres:
