triggers:
  - http: {}

operators:
  company:
    input_data:
      template: {id: 0, name: text, phones: [text]}
      columns: {id: {type: int}, name: {required: true}, phone: phones}
  save:
    from: company
    output_sql:
      connection: crm
      table:
        name: companies
        key_mode: identity # no id: a new company; an id: that company
        on_existing: update
        returning: {number: number}
        children:
          - {name: phones, parent: {company_id: id}, prune: true}
  saved:
    from: save # by now, id holds the stored key
    output_data:
      shape: {id: id, number: number, phones: [phone]}
