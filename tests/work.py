"""Counting what an operation reads, to show that it does not grow with the store."""

from contextlib import contextmanager
from unittest.mock import patch

from mnemesh.engine import records


@contextmanager
def calls_of(owner, name):
    """The list of each call's arguments."""
    with patch.object(owner, name, autospec=True, side_effect=getattr(owner, name)) as spy:
        yield spy.call_args_list


def records_read():
    return calls_of(records, "_record")
