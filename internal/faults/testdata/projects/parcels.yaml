# Payloads of job rows, several records to each.
operators:
  items:
    input_data: {template: {n: 1}}
  load:
    from: items
    output_sql:
      connection: target
      commit: ${COMMIT}
      batch_size: 2
      table: {name: parcels, columns: {n: n}}
