"""The routes that WhatsApp and KoboToolbox call."""
