operators:
  lines:
    input_sql:
      connection: shop
      query: SELECT * FROM lines ORDER BY order_id, sku
  priced:
    from: lines
    compute:
      net: qty * price
      gross: round(net * 1.23, 2)
  save:
    from: priced
    output_file: out/compute.csv
