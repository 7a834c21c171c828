"""The seeded generator of the demo corpus. Run it as `python -m data_samples.generator`."""
