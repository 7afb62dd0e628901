connections:
  shop: ${SHOP_URL}
  documents: ${MONGO_URL}
