operators:
  lines:
    input_sql:
      connection: shop
      query: SELECT * FROM lines ORDER BY order_id, sku
  documents:
    from: lines
    format:
      format: xml
      record: order
      indent: 0
      shape: {"@id": order_id, sku: [sku]}
  save:
    from: documents
    output_file: out/format.csv
