"""Rewrite data_samples/demo_reports.csv.gz."""

from data_samples.generator.corpus import write_corpus

if __name__ == "__main__":
    write_corpus()
