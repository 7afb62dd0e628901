operators:
  lines:
    input_sql:
      connection: shop
      query: SELECT * FROM lines ORDER BY order_id, sku
  totals:
    from: lines
    group:
      by: sku
      count: lines
      sum: {sold: qty}
  save:
    from: totals
    output_file: out/group.csv
