"""Users' own encoders: loading, pairing and fine-tuning them."""
