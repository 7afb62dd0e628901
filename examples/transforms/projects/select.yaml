operators:
  lines:
    input_sql:
      connection: shop
      query: SELECT * FROM lines ORDER BY order_id, sku
  narrow:
    from: lines
    select: {keep: [sku, qty], rename: {qty: pieces}}
  save:
    from: narrow
    output_file: out/select.csv
