triggers:
  - notify: {channel: outbox}

operators:
  waiting:
    input_sql:
      connection: app
      query: SELECT id, topic, body FROM outbox WHERE problem IS NULL ORDER BY id
  deliver:
    from: waiting
    output_sql:
      connection: billing
      on_error: reject
      table: inbox
    setup_input:
      - input: waiting
        table: outbox
        match: {id: id}
        delete: true # a delivered event leaves the outbox
        on_reject: {problem: {column: error}} # a bad one stays, with the cause
