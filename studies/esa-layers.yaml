title: The number of graph layers in ESA-BotRGCN
quoted: accuracy / F1 / MCC from the ESA-BotRGCN paper, whose figure 5 has two layers best.
set:
  model.name: esa_botrgcn
  esa_botrgcn.layers: 2
  esa_botrgcn.sentiment: full
  esa_botrgcn.emoji_counts: true
  esa_botrgcn.fusion: attention
  esa_botrgcn.graph_layer: rgcn
variants:
  - name: 2 layers
    published: {TwiBot-20: 87.46 / 88.83 / 74.68}
  - {name: 1 layer, set: {esa_botrgcn.layers: 1}}
  - {name: 3 layers, set: {esa_botrgcn.layers: 3}}
  - {name: 4 layers, set: {esa_botrgcn.layers: 4}}
