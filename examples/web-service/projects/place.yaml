triggers:
  - http: {}

operators:
  order:
    input_data:
      template: {id: 0, customer: Ada, lines: [{sku: A1, qty: 1}]}
      columns:
        id: {type: int, default: 0}
        customer: {required: true}
        sku: lines.sku
        qty: {path: lines.qty, type: int}
  store:
    from: order
    output_sql:
      connection: shop
      table:
        name: orders
        key_mode: identity
        columns: {id: id, customer: customer}
        children:
          - {name: order_lines, parent: {order_id: id}, columns: {sku: sku, qty: qty}}
  placed:
    from: store
    output_data:
      shape: {id: id, skus: [sku]}
