title: Sentiment features in ESA-BotRGCN
quoted: accuracy / F1 / MCC from table 5 of the ESA-BotRGCN paper.
set:
  model.name: esa_botrgcn
  esa_botrgcn.sentiment: full
  esa_botrgcn.emoji_counts: true
  esa_botrgcn.fusion: attention
  esa_botrgcn.graph_layer: rgcn
  esa_botrgcn.layers: 2
variants:
  - name: all seven
    published: {TwiBot-20: 87.46 / 88.83 / 74.68}
  - name: the basic four
    set: {esa_botrgcn.sentiment: basic}
    published: {TwiBot-20: 86.64 / 88.16 / 73.22}
  - name: none
    set: {esa_botrgcn.sentiment: none}
    published: {TwiBot-20: 86.39 / 87.83 / 72.63}
