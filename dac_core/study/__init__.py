"""The folder on disk, and the jobs that fill it."""
