"""What thali's processes and clients exchange (here) and store (`thali_schema.db`)."""
