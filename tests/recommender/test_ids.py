import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from lreap import LreapError

TABLES = [pd.DataFrame, pl.DataFrame, pa.table, lambda columns: pd.DataFrame(columns).to_numpy()]


@pytest.mark.parametrize("table", TABLES)
def test_a_table_of_one_column_is_its_values(bias_model, table):
    user = bias_model.users.names[0]
    best = bias_model.recommend(user, 6)["item"].tolist()
    listed = bias_model.recommend(table({"user": [user]}), 3, block=table({"item": best[:3]}))
    assert listed["item"].tolist() == best[3:]
    with pytest.raises(LreapError, match="one column"):
        bias_model.recommend(user, block=table({"item": best, "title": best}))


def test_a_cursors_rows_of_one_cell_are_ids(bias_model):
    user = bias_model.users.names[0]
    first, second = bias_model.recommend(user, 2)["item"]
    assert bias_model.recommend(user, 1, block=[(first,)])["item"].item() == second


def test_the_limit_on_an_id_holds_in_requests(bias_model):
    with pytest.raises(LreapError, match="limit of 1,000"):
        bias_model.recommend_for({"x" * 5000: 5})
    with pytest.raises(LreapError, match="limit of 1,000"):
        bias_model.recommend("x" * 5000, unknown="fallback")
