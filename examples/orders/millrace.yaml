control: shop # the connection that holds the job queue
connections:
  shop: ${SHOP_URL}
  warehouse: ${WAREHOUSE_URL}
