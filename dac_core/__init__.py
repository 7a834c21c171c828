"""DAC Explorer."""
