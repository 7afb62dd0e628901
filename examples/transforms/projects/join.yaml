operators:
  lines:
    input_sql:
      connection: shop
      query: SELECT * FROM lines ORDER BY order_id, sku
  stock:
    input_file:
      path: stock.csv
      columns: {sku: string, stock: int}
  stocked:
    from: [lines, stock]
    join: {on: sku, type: left}
  save:
    from: stocked
    output_file: out/join.csv
