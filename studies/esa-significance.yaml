title: Emojis and sentiment in ESA-BotRGCN, apart and together
quoted: Welch's test against the full model, from table 8 of the ESA-BotRGCN paper.
set:
  model.name: esa_botrgcn
  emoji.mode: text
  esa_botrgcn.sentiment: full
  esa_botrgcn.emoji_counts: true
  esa_botrgcn.fusion: attention
  esa_botrgcn.graph_layer: rgcn
  esa_botrgcn.layers: 2
variants:
  - name: emojis and sentiment
  - name: emojis only
    set: {esa_botrgcn.sentiment: none}
    published: {TwiBot-20: "t = -8.09, p = 0.000045"}
  - name: sentiment only
    set: {emoji.mode: raw, rewrite.backend: none}
    published: {TwiBot-20: "t = -9.25, p = 0.000099"}
  - name: neither
    set: {emoji.mode: raw, rewrite.backend: none, esa_botrgcn.sentiment: none}
    published: {TwiBot-20: "t = -16.8, p < 0.00001"}
