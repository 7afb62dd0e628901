operators:
  lines:
    input_sql:
      connection: shop
      query: SELECT * FROM lines ORDER BY order_id, sku
  stock:
    input_file:
      path: stock.csv
      columns: {sku: string, stock: int}
  both:
    from: [lines, stock]
    union: {}
  save:
    from: both
    output_file: out/union.csv
