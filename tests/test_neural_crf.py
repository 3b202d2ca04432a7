"""The CRF layer against enumeration, finite differences and pytorch-crf."""

from itertools import product

import pytest
import torch
import torchcrf

from spanwright.neural import CRF

K = 3


def case(seed, forbids=False):
    torch.manual_seed(seed)
    allowed = torch.rand(K + 1, K + 1) > 0.3 * forbids
    allowed[0], allowed[:, 0] = True, True
    crf = CRF(K, allowed)
    crf.transitions.data.normal_()
    mask = torch.arange(4) < torch.tensor([4, 1, 0, 3])[:, None]
    return crf, (2 * torch.randn(4, 4, K)).requires_grad_(), mask


def every_path(crf, scores):
    """By plain autograd: all paths, and the score of each."""
    paths, table = torch.tensor(list(product(range(K), repeat=len(scores)))), crf.table()
    edged = torch.nn.functional.pad(paths, (1, 1), value=K)
    steps = table[edged[:, :-1], edged[:, 1:]].sum(1)
    return paths, steps + scores[torch.arange(len(scores)), paths].sum(1)


@pytest.mark.parametrize("forbids", [False, True])
@pytest.mark.parametrize("weights", [[1.0, 1, 1, 1], [0.5, -2, 1, 0]])
@pytest.mark.parametrize("hidden", [0, 0.4])
def test_losses_and_gradients_agree_with_enumeration(forbids, weights, hidden):
    crf, scores, mask = case(1, forbids)
    labels = crf.decode(torch.randn(scores.shape), mask)
    labels[torch.rand(labels.shape) < hidden] = -1
    expected = []
    for row, given, kept in zip(scores, labels, mask, strict=True):
        if kept.any():
            paths, totals = every_path(crf, row[kept])
            fits = ((paths == given[kept]) | (given[kept] < 0)).all(1)
        expected.append(totals.logsumexp(0) - totals[fits].logsumexp(0) if kept.any() else torch.zeros(()))  # fmt: skip
    sides = crf(scores, labels, mask), torch.stack(expected)
    torch.testing.assert_close(*sides, atol=1e-4, rtol=0)
    gradients = (torch.autograd.grad(x @ torch.tensor(weights), (scores, crf.transitions)) for x in sides)  # fmt: skip
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=0)


@pytest.mark.parametrize("seed", range(5))
def test_paths_and_marginals_agree_with_enumeration(seed):
    crf, scores, mask = case(seed, True)
    best, marginals = crf.decode(scores, mask), crf.marginals(scores, mask)
    assert (best[~mask] == -1).all()
    assert not marginals[~mask].any()
    for n in 0, 1, 3:
        paths, totals = every_path(crf, scores[n, mask[n]])
        assert best[n, mask[n]].tolist() == paths[totals.argmax()].tolist()
        expected = torch.einsum("p,ptk->tk", totals.softmax(0), torch.eye(K)[paths])
        torch.testing.assert_close(marginals[n, mask[n]], expected, atol=1e-5, rtol=0)


@pytest.mark.filterwarnings("ignore:Input #")
def test_gradients_agree_with_finite_differences():
    crf, scores, mask = case(2)

    def loss(scores, transitions):
        given = scores, torch.ones(4, 4, dtype=torch.long), mask
        return torch.func.functional_call(crf, {"transitions": transitions}, given)

    assert torch.autograd.gradcheck(loss, (scores, crf.transitions), eps=1e-2, atol=2e-3)


def test_it_equals_pytorch_crf():
    torch.manual_seed(0)
    ours, theirs = CRF(20), torchcrf.CRF(20, batch_first=True)
    table = ours.transitions.data.normal_()
    theirs.transitions.data, theirs.start_transitions.data = table[:-1, :-1], table[-1, :-1]
    theirs.end_transitions.data = table[:-1, -1]
    scores, labels = 3 * torch.randn(8, 50, 20), torch.randint(20, (8, 50))
    mask = torch.arange(50) < torch.randint(1, 51, (8, 1))
    torch.testing.assert_close(ours(scores, labels, mask), -theirs(scores, labels, mask, "none"), atol=1e-3, rtol=1e-5)  # fmt: skip
    assert [x[x >= 0].tolist() for x in ours.decode(scores, mask)] == theirs.decode(scores, mask)


def test_half_precision_and_masks_with_holes():
    crf, scores, _ = case(3)
    mask, half = torch.tensor([[0, 1, 0, 1]] * 4), scores.detach().bfloat16().requires_grad_()
    found = crf.log_partition(half, mask)
    torch.testing.assert_close(found, crf.log_partition(half[:, 1::2].float()))
    found.sum().backward()
    assert not half.grad[:, ::2].any()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: CRF(0), "1 label or more"),
        (lambda: CRF(2, [[True]]), "allowed has the shape"),
        (lambda: CRF(2).decode(torch.zeros(1, 3, 4)), r"not \(batch, length, 2\)"),
        (lambda: CRF(2).decode(torch.zeros(1, 3, 2), torch.ones(3, 1)), "the mask has"),
        (lambda: CRF(2)(torch.zeros(1, 1, 2), torch.tensor([[2]])), "from 0 to 1"),
        (lambda: CRF(2)(torch.zeros(1, 1, 2), torch.tensor([1])), "labels have the shape"),
    ],
)
def test_wrong_shapes_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
