# The main job: parents and children under new keys, edited and deleted while they are read.
triggers:
  - notify: {connection: source, channel: orders}
operators:
  pending:
    input_sql:
      connection: source
      query: |
        SELECT o.id AS order_id, o.customer, l.id AS line_id, l.qty,
               CASE WHEN o.cancelled THEN 'delete' ELSE 'upsert' END AS action
        FROM orders o LEFT JOIN order_lines l ON l.order_id = o.id
        WHERE NOT o.synced ORDER BY o.id
  load:
    from: pending
    output_sql:
      connection: target
      source_id: shop
      commit: ${COMMIT}
      batch_size: 5
      table:
        name: sales
        key_mode: standardization_or_identity
        on_existing: update
        operation: action
        columns: {id: order_id, order_id: order_id, customer: customer}
        children:
          - name: sale_lines
            parent: {sale_id: id}
            key_mode: standardization_or_identity
            prune: true
            columns: {id: line_id, line_id: line_id, qty: qty}
    setup_input:
      - {input: pending, table: orders, match: {id: order_id}, set: {synced: true}}
