operators:
  lines:
    input_sql:
      connection: shop
      query: SELECT * FROM lines ORDER BY order_id, sku
  ranked:
    from: lines
    sort: [price desc, qty]
  save:
    from: ranked
    output_file: out/sort.csv
