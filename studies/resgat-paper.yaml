title: ResGAT-FiLM under its paper's protocol
quoted: accuracy / F1 from the ResGAT-FiLM paper, and its lead in accuracy over its own BotRGCN run.
set:
  model.name: resgat_film
  embed.model: albert/albert-base-v2
  emoji.mode: raw
  rewrite.backend: none
  graph.nodes: labelled
  split.ratios: [0.6, 0.2, 0.2]
  data.max_posts: all
  embed.revision: main
  embed.posts: all
  embed.precision: fp32
  split.scheme: random
  train.runs: 5
  train.precision: fp32
  train.batch_size: all
  train.neighbours: all
  resgat_film.numeric: true
  resgat_film.configuration: true
  resgat_film.description: true
  resgat_film.text: true
  resgat_film.dna: true
  resgat_film.dna_length: 200
  resgat_film.subgraphs: true
  resgat_film.film: true
  resgat_film.residual: true
  resgat_film.graph_layer: resgat_film
  resgat_film.focal_exponent: 2
  resgat_film.counts: linear
  resgat_film.channels: 132
  resgat_film.dropout: 0.3
  resgat_film.optimizer: adamw
  resgat_film.learning_rate: 0.001
  resgat_film.weight_decay: 0.005
  resgat_film.epochs: 120
variants:
  - name: ResGAT-FiLM
    published: {Cresci-2015: BotRGCN + 1.35, TwiBot-20: 86.81 / 88.24}
  - name: BotRGCN
    set: {model.name: botrgcn}
data_sets: {Cresci-2015: 5301, TwiBot-20: 229580}
deviations:
  - The profile features, the behaviour width and the focal loss are read as docs/method.md says.
  - The DNA is truncated at 200 posts, not padded to the longest timeline.
  - BotRGCN takes ALBERT's vectors here too.
