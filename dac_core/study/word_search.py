"""Finding the reports that contain a word or a phrase."""

from collections.abc import Sequence

import pandas as pd

from dac_core.model.tokens import split_words
from dac_core.study.explanation_store import connect
from dac_core.study.folder import WORD_COLUMNS, StudyFolder


def containing(
    study: StudyFolder, batch: str, phrases: Sequence[str], *, unread_too: bool = False, whole: bool = False
) -> pd.DataFrame:
    """A row a report and a column a phrase: do its words stand in the report, the last as a prefix unless ``whole``?"""
    columns = WORD_COLUMNS[: 1 + unread_too]
    places = range(1, len(phrases) + 1)
    tests = [" OR ".join(f"regexp_matches({column}, ${place})" for column in columns) for place in places]
    # DuckDB would turn a plain literal into contains(), which stops at every space and is several times slower.
    ending = "( |$)" if whole else "[a-z]?"
    needles = [" " + " ".join(split_words(phrase)).replace(".", r"\.") + ending for phrase in phrases]
    with connect() as connection:
        connection.read_parquet(str(study.predictions_file(batch)), hive_partitioning=False).create_view("predictions")
        found = connection.execute(f"SELECT {', '.join(['row', *tests])} FROM predictions", needles)
        return found.df().set_index("row").set_axis(list(phrases), axis="columns")
