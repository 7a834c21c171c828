import pandas as pd
import pytest

from dac_core.errors import InputError
from dac_core.reports.splits import hold_out

REPORTS = pd.DataFrame(
    {"registry": ["North", "south", "South", "", "North"], "year": ["2019", "2019", "", "2021", "2024"]}
)


def external(reports):
    return reports.index[reports["split"] == "external"].tolist()


def test_a_registry_is_held_out_however_it_is_cased():
    assert external(hold_out(REPORTS, registries=[" SOUTH"])) == [1, 2]


def test_the_latest_years_are_those_that_occur_and_reports_without_one_stay():
    assert external(hold_out(REPORTS, latest_years=2)) == [3, 4]


def test_registries_and_years_add_up_and_other_reports_keep_their_split():
    held = hold_out(REPORTS.assign(split="test"), registries=["South"], latest_years=1)
    assert held["split"].tolist() == ["test", "external", "external", "test", "external"]


@pytest.mark.parametrize(
    ("reports", "options", "cause"),
    [
        (REPORTS, {"registries": ["West"]}, "'West'. There are 'North', 'South'"),
        (REPORTS, {"registries": [""]}, "No report is from"),
        (REPORTS, {"registries": ["South"], "latest_years": 3}, "every report"),
        (REPORTS[["registry"]], {"latest_years": 1}, "no year column"),
    ],
)
def test_what_cannot_be_held_out_is_refused(reports, options, cause):
    with pytest.raises(InputError, match=cause):
        hold_out(reports, **options)
