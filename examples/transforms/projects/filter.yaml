operators:
  lines:
    input_sql:
      connection: shop
      query: SELECT * FROM lines ORDER BY order_id, sku
  sold:
    from: lines
    filter: qty > 0
  save:
    from: sold
    output_file: out/filter.csv
  save_others:
    from: sold.else
    output_file: out/others.csv
