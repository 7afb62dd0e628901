# Payloads of plain notifications, which every worker hears.
triggers:
  - notify: {connection: source, channel: notes}
operators:
  note:
    input_data: {template: {n: 1}}
  load:
    from: note
    output_sql:
      connection: target
      table: {name: notes, columns: {n: n}}
