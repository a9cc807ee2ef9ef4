from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

from arcspan.nn.threads import torch_threads


def test_nested_blocks_and_errors_give_the_count_back():
    before = torch.get_num_threads()
    with pytest.raises(KeyError), torch_threads(before + 1):
        with torch_threads(before + 2), torch_threads(None):
            assert torch.get_num_threads() == before + 2
        assert torch.get_num_threads() == before + 1
        raise KeyError
    assert torch.get_num_threads() == before


def test_blocks_that_overlap_in_two_threads_leave_nothing_behind():
    before = torch.get_num_threads()
    later = torch_threads(before + 2)
    with ThreadPoolExecutor(1) as other, ThreadPoolExecutor(1) as new:
        with torch_threads(before + 1):
            other.submit(later.__enter__).result()
        other.submit(later.__exit__, None, None, None).result()
        counts = [pool.submit(torch.get_num_threads).result() for pool in (other, new)]
    assert [*counts, torch.get_num_threads()] == [before] * 3
