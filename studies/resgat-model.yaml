title: ResGAT-FiLM without each component
quoted: accuracy / F1 from section 4.3.1 of the ResGAT-FiLM paper.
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
  - name: full model
    published: {TwiBot-20: 86.81 / 88.24}
  - name: no subgraphs
    set: {resgat_film.subgraphs: false}
    published: {TwiBot-20: 84.87 / 86.35}
  - name: no FiLM
    set: {resgat_film.film: false}
    published: {TwiBot-20: 84.53 / 86.31}
  - name: no residuals
    set: {resgat_film.residual: false}
    published: {TwiBot-20: 85.04 / 86.87}
