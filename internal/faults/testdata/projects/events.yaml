# Flagged rows into a table without a key, where only the owed flags prevent a second copy.
triggers:
  - notify: {connection: source, channel: events}
operators:
  pending:
    input_sql: {connection: source, query: SELECT n FROM events WHERE NOT sent ORDER BY n}
  load:
    from: pending
    output_sql:
      connection: target
      commit: ${COMMIT}
      batch_size: 5
      table: {name: events}
    setup_input:
      - {input: pending, table: events, match: {n: n}, set: {sent: true}}
