operators:
  job:
    input_data: {parameter: $, template: {id: 1, project: x, error: x}}
  store:
    from: job
    output_sql: {connection: shop, table: {name: alerts}}
