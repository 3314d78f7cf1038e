title: All models on the same splits
quoted: >-
  accuracy / F1. ESA-BotRGCN, ResGAT-FiLM and the TwiBot-20 figures of the forest (Yang et al.) and
  of DNA (Cresci et al.) are from the two papers; BotRGCN is from the TwiBot-22 benchmark. Their
  splits differ.
set:
  esa_botrgcn.sentiment: full
  esa_botrgcn.emoji_counts: true
  esa_botrgcn.fusion: attention
  esa_botrgcn.graph_layer: rgcn
  esa_botrgcn.layers: 2
  resgat_film.numeric: true
  resgat_film.configuration: true
  resgat_film.description: true
  resgat_film.text: true
  resgat_film.dna: true
  resgat_film.subgraphs: true
  resgat_film.film: true
  resgat_film.residual: true
  resgat_film.graph_layer: resgat_film
variants:
  - name: ensemble
    set: {model.name: ensemble}
  - name: ESA-BotRGCN
    set: {model.name: esa_botrgcn}
    published: {Cresci-2015: 97.25 / 97.83, TwiBot-20: 87.46 / 88.83}
  - name: ResGAT-FiLM
    set: {model.name: resgat_film}
    published: {Cresci-2015: BotRGCN + 1.35, TwiBot-20: 86.81 / 88.24}
  - name: BotRGCN
    set: {model.name: botrgcn}
    published: {Cresci-2015: 96.52 / 97.30, TwiBot-20: 85.75 / 87.25}
  - name: general
    set: {model.name: general}
  - name: forest
    set: {model.name: forest}
    published: {TwiBot-20: 81.91 / 85.46}
  - name: DNA substrings
    set: {model.name: dna_lcs}
    published: {TwiBot-20: 47.93 / 10.72}
