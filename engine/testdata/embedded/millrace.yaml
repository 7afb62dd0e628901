connections: {}
