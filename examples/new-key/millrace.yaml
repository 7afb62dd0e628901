control: crm
connections:
  crm: ${CRM_URL}
http: {listen: "${LISTEN}", token: "${MILLRACE_TOKEN}"}
