title: Emoji preprocessing in ESA-BotRGCN
quoted: accuracy / F1 / MCC from table 4 of the ESA-BotRGCN paper, which used GPT-4 and Qwen2.5.
set:
  model.name: esa_botrgcn
  emoji.mode: text
  rewrite.backend: none
  esa_botrgcn.sentiment: full
  esa_botrgcn.emoji_counts: true
  esa_botrgcn.fusion: attention
  esa_botrgcn.graph_layer: rgcn
  esa_botrgcn.layers: 2
variants:
  - name: rewritten by GPT
    llm: gpt-4
    published: {TwiBot-20: 87.46 / 88.83 / 74.68}
  - name: rewritten by Qwen
    llm: qwen
    published: {TwiBot-20: 87.31 / 88.66 / 74.29}
  - name: mapped text
    published: {TwiBot-20: 86.94 / 88.39 / 73.88}
  - name: original posts
    set: {emoji.mode: raw}
    published: {TwiBot-20: 86.48 / 87.93 / 72.82}
  - name: blind to emojis
    set: {emoji.mode: strip, esa_botrgcn.emoji_counts: false}
