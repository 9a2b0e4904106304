"""The keys of LREAP's random streams."""

from enum import IntEnum


class Stream(IntEnum):
    ANCHORS = 0
    USERS = 1
    ITEMS = 2
    STEPS = 3
    CONTEXT = 4
    VALIDATION = 5
