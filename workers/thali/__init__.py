"""Every process of thali that is deployed: commands, the API and the four pools."""
