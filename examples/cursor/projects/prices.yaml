triggers:
  - schedule: {cron: "0 2 * * *", timezone: Europe/Warsaw}

operators:
  changed:
    input_sql:
      connection: erp
      query: SELECT sku, price, updated_at FROM products WHERE updated_at > @cursor
      # lookback should exceed the source's longest transaction
      cursor: {column: updated_at, initial: 1970-01-01, lookback: 10m}
  store:
    from: changed
    output_sql:
      connection: reports
      on_error: reject
      table: {name: prices, key: [sku], on_existing: update, create: if_missing}
