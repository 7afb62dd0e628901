parameters:
  branch: {values: [north, south]}
  since: {type: date, default: 1970-01-01}
  until: {type: date, default: 9999-12-31}

run: {lock: takings} # a live sync with the same lock never runs at the same time

operators:
  period:
    input_sql:
      connection: {parameter: branch}
      query: SELECT id, day, amount FROM takings WHERE day BETWEEN @since AND @until ORDER BY id
  store:
    from: period
    output_sql:
      connection: office
      source_id: {parameter: branch}
      on_error: reject
      table:
        name: takings
        key_mode: standardization_or_identity
        on_existing: update
        columns: {id: id, branch: {parameter: branch}, day: day, amount: amount}
        prune: {where: day BETWEEN @since AND @until} # only this branch's rows, in this period
