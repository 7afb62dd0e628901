control: warehouse
connections:
  shop: ${SHOP_URL}
  warehouse: ${WAREHOUSE_URL}
