operators:
  lines:
    input_sql:
      connection: shop
      query: SELECT * FROM lines ORDER BY order_id, sku
  named:
    from: lines
    lookup:
      connection: shop
      table: articles
      match: {code: sku}
      columns: {article: name}
      on_missing: keep
  save:
    from: named
    output_file: out/lookup.csv
