triggers:
  - schedule: {cron: "0 2 * * *", timezone: Europe/Warsaw}

operators:
  current:
    input_sql: {connection: shop, query: "SELECT sku, price FROM prices"}
  store:
    from: current
    output_sql:
      connection: warehouse
      table: {name: prices, on_existing: update, prune: true}
