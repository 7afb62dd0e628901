operators:
  list:
    input_file:
      path: prices.csv
      columns:
        sku: {required: true}
        supplier: string
        price: decimal
        valid_from: {from: Valid since, type: date, format: DD.MM.YYYY}
  load:
    from: list
    output_sql:
      connection: shop
      on_error: reject
      table: {name: prices, on_existing: update}
