import pytest
from hypothesis import given

from lreap import LreapError
from lreap.data.kinds import Meaning, is_purchase, meaning_of
from lreap.data.weights import with_fitted_weights, with_given_weights
from tests.data.logs import Event, log_of, logs

NAMES = {
    Meaning.SHOWN: "impression, view_item_list, product list viewed, shown",
    Meaning.TAKEN_BACK: "return, order refunded, remove_from_cart, unlike, order_cancelled",
    Meaning.NEGATIVE: "dislike, not interested, thumbs_down, skip, hide_item",
    Meaning.TAKEN: "view, like, returning_visit, show_details, skip_intro, view_report, unlock, "
    "blockbuster, tv_show, thumbs_up, uninstall_guide, download",
}


@pytest.mark.parametrize(
    ("name", "meaning"),
    [(name, meaning) for meaning, names in NAMES.items() for name in names.split(", ")],
)
def test_a_kinds_name_says_what_it_means(name, meaning):
    assert meaning_of(name) == meaning


def test_which_kinds_are_purchases():
    assert all(map(is_purchase, ["purchase", "buy", "order completed", "transaction"]))
    assert not any(map(is_purchase, ["view", "add_to_cart", "order refunded", "bookmark"]))


def fitted(given=None, **sizes):
    events = [Event("a", "x", 0, kind) for kind, size in sizes.items() for _ in range(size)]
    return with_fitted_weights(with_given_weights(log_of(events), given)).kinds


def test_a_guessed_goal_is_said_aloud_and_is_never_negative(caplog):
    kinds = fitted(read=9, like=3, not_interested=1)
    assert [kinds.weight(name) for name in ("read", "like", "not_interested")] == [0.25, 1, -1]
    assert "the rarest, 'like'" in caplog.text


def test_a_kind_that_the_fit_never_met_counts_only_if_it_was_given_a_weight():
    kinds = fitted({"share": 0.5}, view=9, purchase=1)
    assert [kinds.weight(name) for name in ("share", "veiw", "impression")] == [0.5, 0, 0]


def test_a_weight_must_be_a_number():
    with pytest.raises(LreapError, match="must be a number"):
        fitted({"view": "much"}, view=1)


@given(logs(["view", "cart", "share", "purchase", "impression"]))
def test_beside_a_purchase_the_rarer_kind_weighs_more(events):
    events = [*events, Event("a", "x", 0, "purchase")]
    kinds = with_fitted_weights(log_of(events)).kinds
    names = [event.kind for event in events if not event.rating]
    others = {*names} - {"purchase", "impression"}
    assert kinds.weight("purchase") == 1
    for one in others:
        assert 0 < kinds.weight(one) < 1
        rarer = [other for other in others if names.count(other) < names.count(one)]
        assert all(kinds.weight(other) > kinds.weight(one) for other in rarer)
