"""The `dac` command: arguments in, one call, output out."""
