title: The graph layer in ESA-BotRGCN
quoted: accuracy / F1 / MCC from table 6 of the ESA-BotRGCN paper.
set:
  model.name: esa_botrgcn
  esa_botrgcn.graph_layer: rgcn
  esa_botrgcn.sentiment: full
  esa_botrgcn.emoji_counts: true
  esa_botrgcn.fusion: attention
  esa_botrgcn.layers: 2
variants:
  - name: RGCN
    published: {TwiBot-20: 87.46 / 88.83 / 74.68}
  - name: GAT
    set: {esa_botrgcn.graph_layer: gat}
    published: {TwiBot-20: 74.13 / 75.44 / 48.24}
  - name: GCN
    set: {esa_botrgcn.graph_layer: gcn}
    published: {TwiBot-20: 74.73 / 76.66 / 49.10}
  - name: no graph
    set: {esa_botrgcn.graph_layer: none}
    published: {TwiBot-20: 86.05 / 87.62 / 72.00}
