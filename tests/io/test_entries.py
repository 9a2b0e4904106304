import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from lreap.data.vocabulary import Vocabulary
from lreap.io.entries import TextColumn, merge_ids


@given(st.lists(st.lists(st.text("019²aBé😀", max_size=3)), min_size=1, max_size=3))
def test_merged_ids_are_sorted_as_a_vocabulary_is(parts):
    columns = [TextColumn.of(["unused", *names], np.arange(len(names), 0, -1)) for names in parts]
    ids, rows = merge_ids(columns)
    texts = [name for names in parts for name in reversed(names)]
    assert list(ids) == list(Vocabulary.sorted(texts))
    assert ids.names[rows].tolist() == texts
