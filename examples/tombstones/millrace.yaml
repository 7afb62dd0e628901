connections:
  library: ${LIBRARY_URL}
  catalogue: ${CATALOGUE_URL}
