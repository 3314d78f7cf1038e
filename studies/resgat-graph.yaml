title: ResGAT-FiLM against other graph layers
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
  - name: ResGAT-FiLM
    published: {TwiBot-20: 86.81 / 88.24}
  - {name: GCN, set: {resgat_film.graph_layer: gcn}}
  - {name: GAT, set: {resgat_film.graph_layer: gat}}
  - {name: HAN, set: {resgat_film.graph_layer: han}}
  - {name: HGT, set: {resgat_film.graph_layer: hgt}}
  - {name: no graph, set: {resgat_film.graph_layer: none}}
