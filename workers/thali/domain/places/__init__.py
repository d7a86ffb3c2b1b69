"""Where a complaint is from: states, districts and schools, however they are written."""
