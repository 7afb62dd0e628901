triggers:
  - notify: {channel: stock_counted}
  - replication: {prefix: stock}
run: {on_failure: alert}

operators:
  count:
    input_data: {template: {sku: A1, qty: 1}}
  store:
    from: count
    output_sql:
      connection: shop
      table: {name: stock, on_existing: update}
