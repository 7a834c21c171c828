"""What every page draws or stands on."""
