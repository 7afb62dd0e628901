operators:
  lines:
    input_sql:
      connection: shop
      query: SELECT * FROM lines ORDER BY order_id, sku
  firsts:
    from: lines
    distinct: sku
  save:
    from: firsts
    output_file: out/distinct.csv
