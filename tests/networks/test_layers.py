"""Each layer against a dense computation of its equations."""

import pytest
import torch
from torch.nn.functional import cross_entropy, leaky_relu
from torch.testing import assert_close

from botsift.networks.alternatives import AlternativeConv, create_layer_relation
from botsift.networks.dropout import Dropout
from botsift.networks.film import FilmConv
from botsift.networks.fusion import AttentionFusion
from botsift.networks.losses import compute_focal_loss
from botsift.networks.neighbourhood import Hop, create_sum_relation, extract_neighbourhood
from botsift.networks.pyg import GCNConv, HANConv
from botsift.networks.relational import RelationalConv, create_follow_relations
from botsift.networks.resgat_film import ResGatBranch, split_subgraphs

NODE_COUNT = 9
CHANNELS = 6
IDENTITY = torch.eye(NODE_COUNT)


@pytest.fixture(params=range(3))
def graph(request):
    """Node features, and a matrix whose [i, j] is 1 if i follows j. The last node is isolated."""
    torch.manual_seed(request.param)
    adjacency = (torch.rand(NODE_COUNT, NODE_COUNT) < 0.3).fill_diagonal_(False)
    adjacency[-1], adjacency[:, -1] = False, False
    return torch.randn(NODE_COUNT, CHANNELS), adjacency.float()


def to_edge_index(adjacency):
    """Return the edges that pass a message from column j to row i."""
    return adjacency.nonzero().T.flip(0)


def create_full_hop(*adjacencies):
    relations = [create_sum_relation(to_edge_index(adjacency)) for adjacency in adjacencies]
    return Hop(relations, NODE_COUNT, NODE_COUNT)


def compute_dense_film(film, x, adjacency):
    gate, shift = film.own(x).chunk(2, dim=1)
    gamma, beta = film.local(x).chunk(2, dim=1)
    messages = gamma[:, None] * (film.message(x)[None] + beta[:, None])  # [i, j, channels]
    return (1 + gate.sigmoid()) * x + shift + (adjacency[..., None] * messages).sum(dim=1)


def compute_dense_gatv2(conv, x, adjacency):
    scores = leaky_relu(conv.lin_r(x)[:, None] + conv.lin_l(x)[None], 0.2) @ conv.att.flatten()
    attention = scores.masked_fill(adjacency + IDENTITY == 0, -torch.inf).softmax(dim=1)
    return attention @ conv.lin_l(x)


def test_attention_fusion_matches_equation(graph):
    x, _ = graph
    groups, fusion = [x, x.exp(), -x], AttentionFusion(CHANNELS)
    scores = torch.stack([(fusion.key(group) * fusion.query).sum(dim=1).exp() for group in groups])
    weights = scores / scores.sum(dim=0)
    assert_close(fusion(groups), (weights[..., None] * torch.stack(groups)).sum(dim=0))


def test_relational_conv_matches_equation(graph):
    x, adjacency = graph
    conv = RelationalConv(CHANNELS, relation_count=2)
    root_weight, followed_weight, follower_weight = conv.weight
    followed_mean = adjacency @ x / adjacency.sum(dim=1, keepdim=True).clamp(min=1)
    follower_mean = adjacency.T @ x / adjacency.T.sum(dim=1, keepdim=True).clamp(min=1)
    expected = (
        x @ root_weight.T + followed_mean @ followed_weight.T + follower_mean @ follower_weight.T
    )
    hop = Hop(create_follow_relations(adjacency.nonzero().T), NODE_COUNT, NODE_COUNT)
    assert_close(conv(x, hop), expected)


def test_film_conv_matches_equation(graph):
    x, adjacency = graph
    film = FilmConv(CHANNELS)
    assert_close(film(x, create_full_hop(adjacency)), compute_dense_film(film, x, adjacency))


def test_resgat_branch_matches_equations(graph):
    x, adjacency = graph
    branch = ResGatBranch(CHANNELS, film=True, residual=True)
    first_residual, second_residual = branch.residuals
    attended = compute_dense_gatv2(branch.attention, x, adjacency)
    hidden = torch.cat([first_residual.before(x), first_residual.after(attended)], dim=1)
    modulated = compute_dense_film(branch.films[0], hidden, adjacency)
    hidden = torch.cat([second_residual.before(hidden), second_residual.after(modulated)], dim=1)
    expected = compute_dense_film(branch.films[1], hidden, adjacency)
    assert_close(branch(x, [create_full_hop(adjacency)] * 3), expected)


def test_subgraphs_partition_one_way_and_mutual_follows(graph):
    _, follows = graph
    expected = [follows * (1 - follows.T), follows.T * (1 - follows), follows * follows.T]
    subgraphs = split_subgraphs(follows.nonzero().T, NODE_COUNT)
    for edge_index, adjacency in zip(subgraphs, expected, strict=True):
        assert sorted(edge_index.T.tolist()) == sorted(to_edge_index(adjacency).T.tolist())


def test_gcn_on_hop_normalizes_by_full_graph_degrees(graph):
    x, adjacency = graph
    edge_index, targets = to_edge_index(adjacency), torch.tensor([3, 1])
    conv, reference = AlternativeConv("gcn", CHANNELS), GCNConv(CHANNELS, CHANNELS)
    reference.load_state_dict(conv.conv.state_dict())
    relation = create_layer_relation("gcn", edge_index, NODE_COUNT)
    subgraph = extract_neighbourhood([relation], NODE_COUNT, targets, depth=1)
    assert_close(conv(x[subgraph.nodes], subgraph.hops[0]), reference(x, edge_index)[targets])


def test_han_matches_pyg_in_training_and_evaluation(graph):
    x, adjacency = graph
    conv = AlternativeConv("han", CHANNELS, relation_count=2)
    reference = HANConv(CHANNELS, CHANNELS, (["account"], conv.edge_types))
    state = conv.conv.state_dict()
    del state["k_lin.mean"]
    reference.load_state_dict({key.replace("keys.", ""): value for key, value in state.items()})
    edge_indices = map(to_edge_index, (adjacency, adjacency.T, IDENTITY))
    expected = reference({"account": x}, dict(zip(conv.edge_types, edge_indices, strict=True)))
    hop = create_full_hop(adjacency, adjacency.T)
    assert_close(conv(x, hop), expected["account"])
    assert_close(conv.eval()(x, hop), expected["account"])


def test_focal_loss_matches_manual_calculation():
    logits, labels = torch.tensor([[0.2, 0.8], [0.4, 0.6]]).log(), torch.tensor([1, 0])
    bot_loss = -0.25 * 0.2**2 * torch.tensor(0.8).log()
    human_loss = -0.75 * 0.6**2 * torch.tensor(0.4).log()
    loss = compute_focal_loss(logits, labels, bot_weight=0.25, exponent=2)
    assert_close(loss, (bot_loss + human_loss) / 2)
    unfocused_loss = compute_focal_loss(logits, labels, bot_weight=0.5, exponent=0)
    assert_close(2 * unfocused_loss, cross_entropy(logits, labels))


def test_neighbour_sampling_keeps_real_edges_and_total_weight(graph):
    _, adjacency = graph
    relation, in_degrees = create_sum_relation(to_edge_index(adjacency)), adjacency.sum(dim=1)
    subgraph = extract_neighbourhood(
        [relation], NODE_COUNT, torch.arange(NODE_COUNT), depth=1, fanout=2
    )
    (sampled,) = subgraph.hops[0].relations
    source, target = sampled.edge_index
    assert adjacency[target, source].all()
    assert target.bincount(minlength=NODE_COUNT).tolist() == in_degrees.clamp(max=2).tolist()
    assert_close(torch.zeros(NODE_COUNT).index_add_(0, target, sampled.weight), in_degrees)


def test_dropout_masks_values_and_gradients_at_configured_rate():
    torch.manual_seed(0)
    x = torch.ones(3001, 101, requires_grad=True)
    first, second = Dropout(0.3)(x.clone()), Dropout(0.3)(x.clone())
    first.sum().backward()
    assert_close(first.unique(), torch.tensor([0, 1 / 0.7]))
    assert abs((first == 0).float().mean() - 0.3) < 0.005
    assert abs(((first == 0) & (second == 0)).float().mean() - 0.09) < 0.005
    assert_close(x.grad, first)
