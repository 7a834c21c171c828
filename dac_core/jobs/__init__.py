"""Work in another process or on a cluster: start, progress, cancel and resume."""
