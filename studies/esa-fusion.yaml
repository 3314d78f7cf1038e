title: Attention fusion in ESA-BotRGCN
quoted: accuracy / F1 / MCC from table 7 of the ESA-BotRGCN paper.
set:
  model.name: esa_botrgcn
  esa_botrgcn.fusion: attention
  esa_botrgcn.sentiment: full
  esa_botrgcn.emoji_counts: true
  esa_botrgcn.graph_layer: rgcn
  esa_botrgcn.layers: 2
variants:
  - name: attention
    published: {TwiBot-20: 87.46 / 88.83 / 74.68}
  - name: concatenation
    set: {esa_botrgcn.fusion: concat}
    published: {TwiBot-20: 85.64 / 87.21 / 71.47}
