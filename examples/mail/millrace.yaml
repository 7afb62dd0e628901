connections:
  shop: ${SHOP_URL}
  mail: ${MAIL_URL}
