title: ESA-BotRGCN under its paper's protocol
quoted: accuracy / F1 / MCC from tables 4, 9 and 10 of the ESA-BotRGCN paper.
set:
  model.name: esa_botrgcn
  embed.model: FacebookAI/roberta-base
  emoji.mode: text
  rewrite.backend: none
  rewrite.scope: all
  graph.nodes: all
  split.ratios: [0.8, 0.1, 0.1]
  data.max_posts: all
  embed.revision: main
  embed.posts: all
  embed.precision: fp32
  split.scheme: random
  train.runs: 5
  train.precision: fp32
  train.batch_size: all
  train.neighbours: all
  esa_botrgcn.sentiment: full
  esa_botrgcn.emoji_counts: true
  esa_botrgcn.fusion: attention
  esa_botrgcn.graph_layer: rgcn
  esa_botrgcn.layers: 2
  esa_botrgcn.counts: linear
  esa_botrgcn.channels: 256
  esa_botrgcn.dropout: 0.3
  esa_botrgcn.optimizer: adamw
  esa_botrgcn.learning_rate: 0.001
  esa_botrgcn.weight_decay: 0.005
  esa_botrgcn.epochs: 100
variants:
  - name: rewritten by GPT
    llm: gpt-4
    published: {Cresci-2015: 97.25 / 97.83 / 93.26, TwiBot-20: 87.46 / 88.83 / 74.68}
  - name: mapped text
    published: {TwiBot-20: 86.94 / 88.39 / 73.88}
data_sets: {Cresci-2015: 5301, TwiBot-20: 229580}
deviations:
  - >-
    The optimiser is AdamW, as in the authors' code, where the paper has Adam with an L2 penalty
    (-S esa_botrgcn.optimizer=adam).
  - The paper gives no optimiser values and no number of runs; the values follow its authors' code.
  - The paper's GPT-4 is retired, and the rewrite prompt has its intent in other words.
  - Edges to accounts without a profile are dropped.
