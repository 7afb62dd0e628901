control: reports
connections:
  erp: ${ERP_URL}
  reports: ${REPORTS_URL}
