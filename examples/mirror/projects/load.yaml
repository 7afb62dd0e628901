operators:
  items:
    input_sql: {connection: shop, query: "SELECT id, name, notes FROM items"}
  store:
    from: items
    output_sql:
      connection: warehouse
      table: {name: mirror, on_existing: update}
