operators:
  pending:
    input_sql:
      connection: shop
      query: SELECT sku, supplier, price FROM prices WHERE NOT exported ORDER BY sku
  export:
    from: pending
    output_file:
      path: out/{supplier}/prices.csv
      columns: {Article: sku, Price: price}
    setup_input:
      - {input: pending, table: prices, match: {sku: sku}, set: {exported: true}}
