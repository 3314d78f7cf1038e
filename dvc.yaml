# Each stage lists the params, the data and the code that its outputs depend on. The code is exactly
# what the stage imports, less what no result depends on; tests/pipeline/test_structure.py checks it.
# Outputs are listed file by file: in a fresh clone, DVC cannot restore a stage from its run cache
# if it depends on a file inside another stage's output directory.
stages:
  ingest:
    desc: Read any known format into the accounts, posts and edges tables
    cmd: python -m stages.ingest
    params: [data]
    deps: ["${data.path}", "${data.labels}",
           stages/ingest.py, botsift/core/choices.py, botsift/core/settings.py,
           botsift/core/tables.py, botsift/ingest, botsift/io, botsift/pipeline/ingest.py,
           botsift/pipeline/paths.py, botsift/pipeline/workspace.py]
    outs: [data/ingest/accounts.parquet, data/ingest/posts.parquet, data/ingest/edges.parquet,
           data/ingest/summary.json]

  plan:
    desc: Choose the feature steps that the model needs
    cmd: python -m stages.plan
    params: [model]
    deps: [stages/plan.py, botsift/core/choices.py, botsift/core/settings.py,
           botsift/core/tables.py, botsift/detectors/additive/bag_of_words.py,
           botsift/detectors/additive/combination.py, botsift/detectors/additive/fitting.py,
           botsift/detectors/additive/inputs.py, botsift/detectors/additive/linear.py,
           botsift/detectors/additive/profile_term.py, botsift/detectors/additive/splines.py,
           botsift/detectors/additive/storage.py, botsift/detectors/additive/trees.py,
           botsift/detectors/base.py, botsift/detectors/boosting.py, botsift/detectors/botrgcn.py,
           botsift/detectors/dna_lcs.py, botsift/detectors/ensemble.py,
           botsift/detectors/esa_botrgcn.py, botsift/detectors/forest.py,
           botsift/detectors/general.py, botsift/detectors/inputs.py,
           botsift/detectors/logistic.py, botsift/detectors/network.py,
           botsift/detectors/registry.py, botsift/detectors/resgat_film.py,
           botsift/detectors/specialists.py, botsift/detectors/text_scores.py,
           botsift/detectors/trees.py, botsift/features/activity.py, botsift/features/apps.py,
           botsift/features/base.py, botsift/features/coincidence.py,
           botsift/features/description.py, botsift/features/dna.py, botsift/features/embed.py,
           botsift/features/groups.py, botsift/features/keywords.py,
           botsift/features/legacy_description.py, botsift/features/masking.py,
           botsift/features/names.py, botsift/features/neighbours.py, botsift/features/ngrams.py,
           botsift/features/profile.py, botsift/features/ratios.py, botsift/features/sentiment.py,
           botsift/features/steps.py, botsift/features/substrings.py, botsift/features/table.py,
           botsift/features/timeline.py, botsift/features/truncation.py, botsift/networks,
           botsift/pipeline/paths.py, botsift/pipeline/plan.py, botsift/pipeline/workspace.py,
           botsift/text/cache.py, botsift/text/database.py, botsift/text/emojis.py,
           botsift/text/encoder, botsift/text/hugging_face.py, botsift/text/sentiment.py,
           botsift/text/vader.py]
    outs: [data/plan/embed.json, data/plan/sentiment.json, data/plan/profile.json,
           data/plan/description.json, data/plan/activity.json, data/plan/dna.json,
           data/plan/text.json]

  emoji:
    desc: Spell emojis out as words
    cmd: python -m stages.emoji
    params: [emoji]
    deps: [data/plan/text.json, data/ingest/posts.parquet,
           stages/emoji.py, botsift/core/choices.py, botsift/core/settings.py,
           botsift/core/tables.py, botsift/pipeline/emoji.py, botsift/pipeline/paths.py,
           botsift/pipeline/workspace.py, botsift/text/emojis.py]
    outs: [data/emoji/posts.parquet]

  rewrite:
    desc: Have an LLM rewrite the posts that had an emoji
    cmd: python -m stages.rewrite
    params: [rewrite.backend, rewrite.model, rewrite.base_url, rewrite.prompt, rewrite.examples,
             rewrite.temperature, rewrite.extra, rewrite.scope, rewrite.max_rejected, emoji.mode,
             embed.posts, embed.support_posts]
    deps: [data/plan/text.json, data/ingest/accounts.parquet, data/emoji/posts.parquet,
           stages/rewrite.py, botsift/core/choices.py, botsift/core/settings.py,
           botsift/core/tables.py, botsift/pipeline/paths.py, botsift/pipeline/rewrite.py,
           botsift/pipeline/workspace.py, botsift/text/cache.py, botsift/text/database.py,
           botsift/text/emojis.py, botsift/text/encoder/settings.py, botsift/text/hugging_face.py,
           botsift/text/llm]
    outs: [data/rewrite/posts.parquet, data/rewrite/record.json]

  graph:
    desc: Choose the nodes and their follows
    cmd: python -m stages.graph
    params: [graph]
    deps: [data/ingest/accounts.parquet, data/ingest/edges.parquet,
           stages/graph.py, botsift/core/choices.py, botsift/core/settings.py,
           botsift/core/tables.py, botsift/features/graph.py, botsift/pipeline/graph.py,
           botsift/pipeline/paths.py, botsift/pipeline/workspace.py]
    outs: [data/graph/nodes.parquet, data/graph/edges.parquet]

  split:
    desc: Split the labelled accounts for each run
    cmd: python -m stages.split
    params: [split, train.runs]
    deps: [data/ingest/accounts.parquet,
           stages/split.py, botsift/core/choices.py, botsift/core/settings.py,
           botsift/core/tables.py, botsift/pipeline/paths.py, botsift/pipeline/split.py,
           botsift/pipeline/workspace.py, botsift/training/splits.py]
    outs: [data/split/splits.parquet]

  embed:
    desc: Embed each account's bio and newest posts
    cmd: python -m stages.embed
    params: [embed, emoji.mode]
    deps: [data/plan/embed.json, data/ingest/accounts.parquet, data/ingest/posts.parquet,
           data/ingest/edges.parquet, data/rewrite/posts.parquet, data/graph/nodes.parquet,
           stages/embed.py, botsift/core/choices.py, botsift/core/settings.py,
           botsift/core/tables.py, botsift/features/base.py, botsift/features/embed.py,
           botsift/pipeline/embed.py, botsift/pipeline/feature_step.py, botsift/pipeline/paths.py,
           botsift/pipeline/workspace.py, botsift/text/cache.py, botsift/text/database.py,
           botsift/text/emojis.py, botsift/text/encoder, botsift/text/hugging_face.py]
    outs: [data/features/embed.parquet, data/features/encoder.json]

  sentiment:
    desc: Seven sentiment statistics per account
    cmd: python -m stages.sentiment
    deps: [data/plan/sentiment.json, data/ingest/accounts.parquet, data/ingest/posts.parquet,
           data/ingest/edges.parquet, data/rewrite/posts.parquet,
           stages/sentiment.py, botsift/core/choices.py, botsift/core/settings.py,
           botsift/core/tables.py, botsift/features/base.py, botsift/features/sentiment.py,
           botsift/pipeline/feature_step.py, botsift/pipeline/paths.py,
           botsift/pipeline/workspace.py, botsift/text/sentiment.py, botsift/text/vader.py]
    outs: [data/features/sentiment.parquet]

  profile:
    desc: Numeric and categorical features per account
    cmd: python -m stages.profile
    deps: [data/plan/profile.json, data/ingest/accounts.parquet, data/ingest/posts.parquet,
           data/ingest/edges.parquet,
           stages/profile.py, botsift/core/choices.py, botsift/core/settings.py,
           botsift/core/tables.py, botsift/features/base.py, botsift/features/names.py,
           botsift/features/profile.py, botsift/pipeline/feature_step.py,
           botsift/pipeline/paths.py, botsift/pipeline/workspace.py, botsift/text/emojis.py]
    outs: [data/features/profile.parquet]

  description:
    desc: The words and keywords in each account's names and bio
    cmd: python -m stages.description
    deps: [data/plan/description.json, data/ingest/accounts.parquet, data/ingest/posts.parquet,
           data/ingest/edges.parquet,
           stages/description.py, botsift/core/choices.py, botsift/core/settings.py,
           botsift/core/tables.py, botsift/features/base.py, botsift/features/description.py,
           botsift/features/keywords.py, botsift/features/legacy_description.py,
           botsift/features/names.py, botsift/pipeline/feature_step.py, botsift/pipeline/paths.py,
           botsift/pipeline/workspace.py]
    outs: [data/features/description.parquet]

  activity:
    desc: Posting style, repetition, rhythm and n-grams per account
    cmd: python -m stages.activity
    deps: [data/plan/activity.json, data/ingest/accounts.parquet, data/ingest/posts.parquet,
           data/ingest/edges.parquet,
           stages/activity.py, botsift/core/choices.py, botsift/core/settings.py,
           botsift/core/tables.py, botsift/features/activity.py, botsift/features/apps.py,
           botsift/features/base.py, botsift/features/coincidence.py, botsift/features/names.py,
           botsift/features/ngrams.py, botsift/features/table.py, botsift/features/timeline.py,
           botsift/pipeline/feature_step.py, botsift/pipeline/paths.py,
           botsift/pipeline/workspace.py]
    outs: [data/features/activity.parquet]

  dna:
    desc: Behavioural DNA per account
    cmd: python -m stages.dna
    deps: [data/plan/dna.json, data/ingest/accounts.parquet, data/ingest/posts.parquet,
           data/ingest/edges.parquet,
           stages/dna.py, botsift/core/choices.py, botsift/core/settings.py,
           botsift/core/tables.py, botsift/features/base.py, botsift/features/dna.py,
           botsift/pipeline/feature_step.py, botsift/pipeline/paths.py,
           botsift/pipeline/workspace.py]
    outs: [data/features/dna.parquet]

  depths:
    desc: The labelled accounts' post features from 1, 4, 16 and 64 posts
    cmd: python -m stages.depths
    params: [embed, emoji.mode]
    deps: [data/plan/embed.json, data/plan/sentiment.json, data/plan/profile.json,
           data/plan/description.json, data/plan/activity.json, data/plan/dna.json,
           data/plan/text.json, data/ingest/accounts.parquet, data/ingest/posts.parquet,
           data/ingest/edges.parquet, data/rewrite/posts.parquet, data/graph/nodes.parquet,
           data/features/encoder.json,
           stages/depths.py, botsift/core/choices.py, botsift/core/settings.py,
           botsift/core/tables.py, botsift/features/activity.py, botsift/features/apps.py,
           botsift/features/base.py, botsift/features/coincidence.py,
           botsift/features/description.py, botsift/features/dna.py, botsift/features/embed.py,
           botsift/features/groups.py, botsift/features/keywords.py,
           botsift/features/legacy_description.py, botsift/features/names.py,
           botsift/features/ngrams.py, botsift/features/profile.py, botsift/features/sentiment.py,
           botsift/features/steps.py, botsift/features/table.py, botsift/features/timeline.py,
           botsift/features/truncation.py, botsift/pipeline/embed.py,
           botsift/pipeline/feature_step.py, botsift/pipeline/paths.py,
           botsift/pipeline/truncation.py, botsift/pipeline/workspace.py, botsift/text/cache.py,
           botsift/text/database.py, botsift/text/emojis.py, botsift/text/encoder,
           botsift/text/hugging_face.py, botsift/text/sentiment.py, botsift/text/vader.py]
    outs: [data/depths/features.parquet]

  train:
    desc: Fit the detector once per run, and save run 0's bundle
    cmd: python -m stages.train
    params: [model, train, ensemble, trees, esa_botrgcn, resgat_film, botrgcn, general, forest,
             dna_lcs, split, graph, data.max_posts, emoji.mode, embed.posts, embed.support_posts]
    deps: [data/features/embed.parquet, data/features/sentiment.parquet,
           data/features/profile.parquet, data/features/description.parquet,
           data/features/activity.parquet, data/features/dna.parquet, data/features/encoder.json,
           data/graph/nodes.parquet, data/graph/edges.parquet, data/depths/features.parquet,
           data/split/splits.parquet, data/ingest/accounts.parquet, data/ingest/summary.json,
           data/rewrite/record.json,
           stages/train.py, botsift/bundle/directory.py, botsift/bundle/manifest.py,
           botsift/bundle/migration.py, botsift/bundle/policy_files.py, botsift/bundle/store.py,
           botsift/core/choices.py, botsift/core/settings.py, botsift/core/tables.py,
           botsift/decision/calibration.py, botsift/decision/drift.py,
           botsift/decision/outliers.py, botsift/decision/policy.py,
           botsift/decision/prevalence.py, botsift/decision/scaling.py,
           botsift/decision/score_histograms.py, botsift/decision/thresholds.py,
           botsift/decision/verdicts.py, botsift/detectors, botsift/evaluation/held_out.py,
           botsift/evaluation/metrics.py, botsift/evaluation/summary.py,
           botsift/features/activity.py, botsift/features/apps.py, botsift/features/base.py,
           botsift/features/coincidence.py, botsift/features/description.py,
           botsift/features/dna.py, botsift/features/embed.py, botsift/features/graph.py,
           botsift/features/groups.py, botsift/features/keywords.py,
           botsift/features/legacy_description.py, botsift/features/masking.py,
           botsift/features/names.py, botsift/features/neighbours.py, botsift/features/ngrams.py,
           botsift/features/profile.py, botsift/features/ratios.py, botsift/features/sentiment.py,
           botsift/features/steps.py, botsift/features/strata.py, botsift/features/substrings.py,
           botsift/features/table.py, botsift/features/timeline.py, botsift/features/truncation.py,
           botsift/networks, botsift/pipeline/embed.py, botsift/pipeline/feature_step.py,
           botsift/pipeline/feature_table.py, botsift/pipeline/paths.py, botsift/pipeline/train.py,
           botsift/pipeline/workspace.py, botsift/report/card.py, botsift/report/markup.py,
           botsift/text/cache.py, botsift/text/database.py, botsift/text/emojis.py,
           botsift/text/encoder, botsift/text/hugging_face.py, botsift/text/llm/prompt.py,
           botsift/text/llm/settings.py, botsift/text/sentiment.py, botsift/text/vader.py,
           botsift/training]
    outs: [models/detector, data/train/predictions.parquet, data/train/learning.parquet,
           data/train/record.json]

  evaluate:
    desc: Metrics and plot data
    cmd: python -m stages.evaluate
    deps: [data/train/predictions.parquet, data/train/learning.parquet, data/train/record.json,
           data/split/splits.parquet, data/features/profile.parquet,
           stages/evaluate.py, botsift/core/choices.py, botsift/core/settings.py,
           botsift/core/tables.py, botsift/evaluation/audit.py, botsift/evaluation/metrics.py,
           botsift/evaluation/summary.py, botsift/features/ratios.py, botsift/pipeline/evaluate.py,
           botsift/pipeline/paths.py, botsift/pipeline/workspace.py,
           botsift/report/training_summary.py]
    metrics:
      - metrics/test.json: {cache: false}
      - metrics/validation.json: {cache: false}
    outs:
      - metrics/spread.json: {cache: false}
      - metrics/intervals.json: {cache: false}
      - metrics/trust.json: {cache: false}
      - metrics/members.json: {cache: false}
      - metrics/audit.json: {cache: false}
      - metrics/record.json: {cache: false}
      - metrics/runs.csv: {cache: false}
      - metrics/plots: {cache: false}

  report:
    desc: One HTML page on the run and its data
    cmd: python -m stages.report
    deps: [data/features/embed.parquet, data/features/sentiment.parquet,
           data/features/profile.parquet, data/features/description.parquet,
           data/features/activity.parquet, data/features/dna.parquet, data/graph/nodes.parquet,
           data/graph/edges.parquet, data/ingest/accounts.parquet, data/ingest/posts.parquet,
           data/ingest/edges.parquet, data/train/predictions.parquet, data/train/learning.parquet,
           data/train/record.json, models/detector, metrics/test.json, metrics/spread.json,
           metrics/intervals.json, metrics/trust.json, metrics/members.json, metrics/audit.json,
           stages/report.py, botsift/bundle/directory.py, botsift/bundle/manifest.py,
           botsift/bundle/migration.py, botsift/bundle/policy_files.py, botsift/bundle/store.py,
           botsift/core/choices.py, botsift/core/outputs.py, botsift/core/settings.py,
           botsift/core/tables.py, botsift/decision/attributions.py,
           botsift/decision/calibration.py, botsift/decision/drift.py, botsift/decision/facts.py,
           botsift/decision/outliers.py, botsift/decision/policy.py,
           botsift/decision/prevalence.py, botsift/decision/scaling.py,
           botsift/decision/score_histograms.py, botsift/decision/thresholds.py,
           botsift/decision/verdicts.py, botsift/detectors, botsift/evaluation/audit.py,
           botsift/evaluation/held_out.py, botsift/evaluation/metrics.py,
           botsift/evaluation/summary.py, botsift/features/activity.py, botsift/features/apps.py,
           botsift/features/base.py, botsift/features/coincidence.py,
           botsift/features/description.py, botsift/features/dna.py, botsift/features/embed.py,
           botsift/features/graph.py, botsift/features/groups.py, botsift/features/keywords.py,
           botsift/features/legacy_description.py, botsift/features/masking.py,
           botsift/features/names.py, botsift/features/neighbours.py, botsift/features/ngrams.py,
           botsift/features/profile.py, botsift/features/ratios.py, botsift/features/sentiment.py,
           botsift/features/steps.py, botsift/features/strata.py, botsift/features/substrings.py,
           botsift/features/table.py, botsift/features/timeline.py, botsift/features/truncation.py,
           botsift/io/raw_table.py, botsift/labelling/draw_cell.py, botsift/labelling/labels.py,
           botsift/labelling/sample.py, botsift/labelling/sampling.py, botsift/labelling/votes.py,
           botsift/networks, botsift/pipeline/feature_table.py, botsift/pipeline/paths.py,
           botsift/pipeline/workspace.py, botsift/report/acceptance.py,
           botsift/report/account_details.py, botsift/report/card.py,
           botsift/report/data_figures.py, botsift/report/excerpts.py, botsift/report/facts.py,
           botsift/report/markup.py, botsift/report/model_figures.py, botsift/report/names.py,
           botsift/report/page.py, botsift/report/reasons.py, botsift/report/style.py,
           botsift/report/templates, botsift/report/templating.py, botsift/report/training_page.py,
           botsift/text/cache.py, botsift/text/database.py, botsift/text/emojis.py,
           botsift/text/encoder, botsift/text/hugging_face.py, botsift/text/llm/prompt.py,
           botsift/text/llm/settings.py, botsift/text/sentiment.py, botsift/text/vader.py]
    outs: [data/report/report.html]

plots:
  - ROC:
      template: simple
      x: false_positive_rate
      y: {metrics/plots/roc.csv: true_positive_rate}
  - Precision and recall:
      template: simple
      x: recall
      y: {metrics/plots/precision_recall.csv: precision}
  - Calibration:
      template: linear
      x: predicted
      y: {metrics/plots/calibration.csv: observed}
  - Confusion:
      template: stages/plots/confusion.json
      x: predicted
      y: {metrics/plots/confusion.csv: accounts}
  - Learning:
      template: stages/plots/learning.json
      x: epoch
      y: {metrics/plots/learning.csv: loss}
