"""Networks that have an order, such as years, and the course that an estimate takes across them."""
