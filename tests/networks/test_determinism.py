from contextlib import suppress

import pytest
import torch

from botsift.networks.determinism import use_deterministic_algorithms, use_seed

requires_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=requires_cuda)])
def test_use_seed_matches_manual_seed_and_restores_generator_on_error(device):
    torch.manual_seed(7)
    expected_inside = torch.rand(3, device=device)
    torch.manual_seed(1)
    expected_after = torch.rand(3, device=device)

    torch.manual_seed(1)
    with suppress(RuntimeError), use_seed(7, torch.device(device)):
        inside = torch.rand(3, device=device)
        raise RuntimeError
    assert torch.equal(inside, expected_inside)
    assert torch.equal(torch.rand(3, device=device), expected_after)


def test_deterministic_algorithms_are_enabled_only_inside_context():
    with use_deterministic_algorithms(torch.device("cuda")):  # the flags need no GPU
        assert torch.are_deterministic_algorithms_enabled()
        assert not torch.utils.deterministic.fill_uninitialized_memory
    assert not torch.are_deterministic_algorithms_enabled()
    assert torch.utils.deterministic.fill_uninitialized_memory
