"""Orders that fell through are no purchases."""

import re

import pandas as pd
import pytest

from lreap import read_ratings


def read(source, **options):
    return read_ratings(source, implicit=True, **options)


def items(source, **options):
    return "".join(sorted(read(source, **options).to_events()["item"]))


@pytest.mark.parametrize(
    ("name", "stands", "fell"),
    [
        ("Order Status", "Pending", "Cancelled by customer"),
        ("Financial Status", "partially_refunded", "refunded"),
        ("post_status", "wc-completed", "wc-failed"),
        ("status", "completed", "CANCELED"),
        ("status", "Shipped", "Shipped - Returned to Seller"),
        ("order.status", "refund failed", "paymentDeclined"),
        ("Return Status", "Not Refunded", "Returned"),
        ("Return Status", "Rejected", "Refunded"),
        ("Bestellstatus", "versendet", "storniert"),
        ("Cancelled at", None, pd.Timestamp("2024-03-03 09:00")),
        ("is_refunded", False, True),
    ],
)
def test_an_order_that_fell_through_is_left_out(write, caplog, name, stands, fell):
    frame = pd.DataFrame({"user": [*"aab"], "item": [*"xyz"], name: [stands, fell, stands]})
    assert items(frame) == items(write(frame.to_csv(index=False))) == "xz"
    [(note, count)] = read(frame).origin.notes.items()
    assert (name in note, count, caplog.text) == (True, 1, "")
    assert items(frame, columns="user,item,status=") == "xyz"


def test_the_first_such_order_may_come_late():
    frame = pd.DataFrame({"user": range(10_002), "item": "x", "status": "paid"})
    frame.loc[10_001, ["item", "status"]] = "y", "voided"
    assert [*read(frame).items] == ["x"]


def test_an_orders_first_line_speaks_for_the_others(write):
    text = """Name,Email,Financial Status,Cancelled at,Lineitem sku
        #1,a@b.c,paid,,p\n#1,,,,q\n#2,a@b.c,voided,,r\n#2,,,,s\n#3,d@b.c,paid,2024-03-01,t\n#3,,,,u
    """.replace("        ", "")
    assert items(write(text)) == "pq"
    assert [*read(write(text)).origin.notes.values()][1:] == [2, 2]


def test_one_returned_line_leaves_its_order_standing(write):
    assert items(write("order,user,item,line_status\n1,a,x,\n1,a,y,returned\n2,b,z,\n")) == "xz"


def test_a_purchase_is_undone_only_once(write):
    rows = "a,x,1,paid\na,x,1,refunded\na,x,-1,refunded\na,y,1,paid\na,y,-1,refunded\n"
    events = read(write("user,item,quantity,status\n" + rows)).to_events()
    assert events["item"].tolist() == ["x", "y", "y"]


def test_a_view_stands(write):
    rows = "a,x,view,cancelled\na,y,purchase,cancelled\na,z,purchase,paid\n"
    assert items(write("user,item,event,order_status\n" + rows)) == "xz"


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("status", ["returned", "on loan"] * 15),
        ("Return Status", ["returned", "overdue"] * 15),
        ("status", ["failed", "passed"] * 15),
        ("status", ["cancelled"] * 15 + ["active"] * 15),
        ("subscription_status", ["cancelled", "active"] * 15),
    ],
)
def test_a_doubtful_status_gets_a_flag_for_either_reading(caplog, name, cells):
    frame = pd.DataFrame({"user": ["a"] * 15 + ["b"] * 15, "item": range(30), name: cells})
    assert len(read(frame)) == 30
    leaving, keeping = re.findall(r"--columns (\S+)\.", caplog.text)
    caplog.clear()
    assert (len(read(frame, columns=leaving)), len(read(frame, columns=keeping))) == (15, 30)
    assert not caplog.text
