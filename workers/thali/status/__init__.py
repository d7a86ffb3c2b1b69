"""What the pools are doing, and what is wrong with them."""
