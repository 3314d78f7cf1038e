"""The only module that imports PyTorch Geometric (PyG), with the workarounds that PyG needs.

The import takes seconds, so import this module only where one of its names is used.
"""

import typing
import warnings
from typing import Any

with warnings.catch_warnings():
    # PyG applies torch.jit.script at import, which torch deprecates.
    warnings.filterwarnings("ignore", message=r"`torch\.jit\.")
    from torch_geometric import inspector
    from torch_geometric.data import Data
    from torch_geometric.nn import GATConv, GATv2Conv, GCNConv, HANConv, HGTConv, RGCNConv
    from torch_geometric.nn.conv.gcn_conv import gcn_norm

__all__ = ["Data", "GATConv", "GATv2Conv", "GCNConv", "HANConv", "HGTConv", "RGCNConv", "gcn_norm"]


def _evaluate_type_hint(hint: Any, namespace: dict[str, Any]) -> Any:
    """Return `hint` with its forward references resolved in `namespace`."""
    if isinstance(hint, str):
        hint = typing.ForwardRef(hint)
    return typing._eval_type(hint, namespace, None, type_params=())  # type: ignore[attr-defined]


# PyG 2.8.1 calls typing._eval_type without `type_params` whenever it constructs a MessagePassing
# layer. That warns on Python 3.14 and raises TypeError on 3.15. tests/networks/test_pyg.py calls
# the original, and fails once PyG has fixed it.
original_eval_type = inspector.eval_type
inspector.eval_type = _evaluate_type_hint
