import gc

import pytest

from arcspan.system.garbage import collector_paused


def test_a_pause_ends_also_on_an_error_and_only_where_it_began():
    with pytest.raises(KeyError), collector_paused():
        with collector_paused():
            pass
        assert not gc.isenabled()
        raise KeyError
    assert gc.isenabled()


def test_a_thread_that_saw_anothers_pause_does_not_leave_the_collector_off(monkeypatch):
    """The other thread resumes the collector just after this one has looked."""
    with monkeypatch.context() as patch:
        patch.setattr(gc, "isenabled", lambda: False)
        with collector_paused():
            pass
    assert gc.isenabled()
