operators:
  lines:
    input_data: {template: {qty: 1, price: 1.5}}
  priced:
    from: lines
    compute: {total: qty * price}
  totals:
    from: priced
    output_data: {shape: {total: total}}
