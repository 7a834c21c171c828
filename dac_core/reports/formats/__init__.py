"""One reader a format. Each imports its library only when it runs."""
