"""A preset has no settings for the parts that it leaves out, though stored files name them."""

import pytest

from lreap.errors import LreapError
from lreap.recommender.estimators import MODELS

PAPER_LACKS = "boldness validation user_context item_context offset_penalty head_sweeps"
LACKING = {"lreap-paper": PAPER_LACKS, "reap": f"{PAPER_LACKS} kernel width"}


@pytest.mark.parametrize("name", LACKING)
def test_a_setting_that_would_do_nothing_is_refused(name):
    for setting in LACKING[name].split():
        with pytest.raises(LreapError, match=f"no setting '{setting}'.*are: anchors, hidden"):
            MODELS[name].with_settings({setting: 1})


def test_a_stored_file_keeps_every_value():
    stored = MODELS["reap"].settings() | {"anchors": 4, "kernel": "triangular", "width": 0.3}
    assert MODELS["reap"].restored(stored).settings() == stored
