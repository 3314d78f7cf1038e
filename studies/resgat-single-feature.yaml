# Figure 9 crosses these with the architectures: add -S resgat_film.graph_layer=gcn and so on.
title: ResGAT-FiLM on each feature group alone
quoted: accuracy / F1 from the ResGAT-FiLM paper.
set:
  model.name: resgat_film
  resgat_film.numeric: false
  resgat_film.configuration: false
  resgat_film.description: false
  resgat_film.text: false
  resgat_film.dna: false
  resgat_film.subgraphs: true
  resgat_film.film: true
  resgat_film.residual: true
  resgat_film.graph_layer: resgat_film
variants:
  - name: all features
    set:
      resgat_film.numeric: true
      resgat_film.configuration: true
      resgat_film.description: true
      resgat_film.text: true
      resgat_film.dna: true
    published: {TwiBot-20: 86.81 / 88.24}
  - {name: only numbers, set: {resgat_film.numeric: true}}
  - {name: only configuration, set: {resgat_film.configuration: true}}
  - {name: only description, set: {resgat_film.description: true}}
  - {name: only posts, set: {resgat_film.text: true}}
  - {name: only DNA, set: {resgat_film.dna: true}}
