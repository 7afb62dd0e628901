operators:
  pending:
    input_sql:
      connection: shop
      query: |
        SELECT o.id AS order_id, o.customer, o.email, l.sku, l.qty
        FROM orders o JOIN order_lines l ON l.order_id = o.id
        WHERE NOT o.mailed ORDER BY o.id, l.sku
  confirm:
    from: pending
    output_mail:
      connection: mail
      per: record
      shape: {id: order_id, name: customer, email: email, lines: [{sku: sku, qty: qty}]}
      from: Shop <shop@example.com>
      to: {address: "{{.email}}", name: "{{.name}}"}
      subject: Your order {{.id}}
      text: |
        Thank you, {{.name}}. Order {{.id}} holds:
        {{range .lines}}{{.qty}} x {{.sku}}
        {{end}}
      html_file: confirm.html
      attachments:
        - {name: "order-{order_id}.xlsx", columns: {Article: sku, Quantity: qty}}
      on_error: reject
    setup_input:
      - input: pending
        table: orders
        match: {id: order_id}
        set: {mailed: true, problem: ""}
        on_reject: {problem: {column: error}}
