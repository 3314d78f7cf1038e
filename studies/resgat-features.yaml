# Figure 9 crosses these with the architectures: add -S resgat_film.graph_layer=gcn and so on.
title: ResGAT-FiLM without each feature group
quoted: accuracy / F1 from the ResGAT-FiLM paper.
set:
  model.name: resgat_film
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
  - name: all features
    published: {TwiBot-20: 86.81 / 88.24}
  - {name: no numbers, set: {resgat_film.numeric: false}}
  - {name: no configuration, set: {resgat_film.configuration: false}}
  - {name: no description, set: {resgat_film.description: false}}
  - {name: no posts, set: {resgat_film.text: false}}
  - {name: no DNA, set: {resgat_film.dna: false}}
