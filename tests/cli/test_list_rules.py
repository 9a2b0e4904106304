"""Rules and carts on the command line give what Python gives."""

from pathlib import Path

import pytest

from tests.cli.test_model_commands import assert_same, refusal, run, table
from tests.regions import people, region_model, views
from tests.stalls import shop_model


@pytest.fixture(autouse=True)
def model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shop_model("ranker").save("shop.lreap")
    return shop_model("ranker")


def test_rules(model):
    flags = "--where 'aisle!=a1|a2' --boost 'price>=6:3' --pin i7@2 --pin i9 --cap aisle=4"
    expected = model.recommend(
        "u1", where="aisle!=a1|a2", boost="price>=6:3", pin=["i7@2", "i9"], cap="aisle=4"
    )
    assert_same(table(f"recommend shop.lreap --user u1 {flags}"), expected)
    assert "no item 'x'" in refusal("recommend shop.lreap --user u1 --pin x")


def test_carts(model):
    cart = ["i20", "i8"]
    assert_same(table("recommend shop.lreap --cart i20 i8"), model.recommend(cart=cart))
    known = table("recommend shop.lreap --user u1 --cart i20 i8")
    assert_same(known, model.recommend("u1", cart=cart))
    Path("carts.csv").write_text("user,item\nu1,i20\nguest,i30\nu1,i8\n")
    expected = model.recommend(cart={"u1": cart, "guest": "i30"})
    assert_same(table("recommend shop.lreap --cart-file carts.csv"), expected)
    assert "only one of" in refusal("recommend shop.lreap --all --cart i20")
    assert "both read and written" in refusal(
        "recommend shop.lreap --cart-file carts.csv -o carts.csv"
    )


def test_explain_takes_the_horizon_and_love(model):
    found = table("explain shop.lreap --user u1 --item i20 --horizon ever --love 0")
    expected = model.explain("u1", "i20", horizon="ever", love=0)
    assert found.effect.tolist() == pytest.approx(expected.effect.tolist())
    assert expected.effect.tolist() != model.explain("u1", "i20").effect.tolist()


def test_attributes():
    views().to_csv("views.csv", index=False)
    people().to_csv("people.csv", index=False)
    shown = run("inspect views.csv --implicit --users people.csv").stdout
    assert "304, of which 300 match users with events and 4 are new" in shown
    notes = run("fit views.csv --implicit --users people.csv -o m.lreap --threads 1").stderr
    assert "predict what users take: region." in notes
    expected = region_model().recommend(attributes="region=east")
    assert_same(table("recommend m.lreap --attribute region=east"), expected)
    Path("more.csv").write_text("user,region\nnew,east\n")
    run("update m.lreap --users more.csv -o m.lreap")
    assert_same(table("recommend m.lreap --user new"), expected)
