"""The flags and the settings."""
