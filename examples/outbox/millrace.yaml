control: app
connections:
  app: ${APP_URL}
  billing: ${BILLING_URL}
