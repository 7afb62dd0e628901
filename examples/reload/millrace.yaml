connections:
  north: ${NORTH_URL}
  south: ${SOUTH_URL}
  office: ${OFFICE_URL}
