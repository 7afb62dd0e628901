operators:
  prices:
    input_sql:
      connection: shop
      query: SELECT supplier, sku, price, valid_from FROM prices WHERE price < 10 ORDER BY sku
  fixed:
    from: prices
    output_file:
      path: out/prices.dat
      format: fixed
      columns:
        sku: {length: 6}
        price: {length: 8, pad: "0"}
        valid_from: {offset: 15, length: 8, format: YYYYMMDD}
  kvf:
    from: prices
    output_file: {path: out/prices.kvf, columns: {sku: sku, price: price}}
  xml:
    from: prices
    output_file:
      path: out/prices.xml
      root: prices
      record: supplier
      shape: {"@name": supplier, price: [{"@sku": sku, "#text": price}]}
  json:
    from: prices
    output_file: {path: out/prices.json, shape: {supplier: supplier, articles: [sku]}}
  jsonl:
    from: prices
    output_file: out/prices.jsonl.gz
  template:
    from: prices
    output_file:
      path: out/prices.txt
      shape: {supplier: supplier, articles: [{sku: sku, price: price, from: valid_from}]}
      templates:
        article: '{{upper .sku}} at {{number "0.000" .price}} from {{date "D Month" .from}}'
      template: |-
        {{.Count}} suppliers
        {{range .Records}}{{left 7 .supplier}}{{join "article" ", " .articles}}
        {{end}}
  xlsx:
    from: prices
    output_file: {path: out/prices.xlsx, sheet: Prices}
  binary:
    from: prices
    output_file: out/prices.bin
