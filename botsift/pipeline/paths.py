"""The steps' artifacts, as paths within a project. dvc.yaml lists the same paths."""

from pathlib import Path

INGEST = Path("data/ingest")
ACCOUNTS = INGEST / "accounts.parquet"
POSTS = INGEST / "posts.parquet"
EDGES = INGEST / "edges.parquet"
INGEST_SUMMARY = INGEST / "summary.json"
PLAN = Path("data/plan")  # one list of columns per feature step
TEXT_PLAN = PLAN / "text.json"
CONVERTED_POSTS = Path("data/emoji/posts.parquet")
REWRITTEN_POSTS = Path("data/rewrite/posts.parquet")
REWRITE_RECORD = Path("data/rewrite/record.json")
FEATURES = Path("data/features")  # one table per feature step
ENCODER = FEATURES / "encoder.json"
TRUNCATED_FEATURES = Path("data/depths/features.parquet")
NODES = Path("data/graph/nodes.parquet")
FOLLOWS = Path("data/graph/edges.parquet")
SPLITS = Path("data/split/splits.parquet")
PREDICTIONS = Path("data/train/predictions.parquet")
LEARNING_CURVES = Path("data/train/learning.parquet")
TRAINING_RECORD = Path("data/train/record.json")
BUNDLE = Path("models/detector")
METRICS = Path("metrics")
REPORT = Path("data/report/report.html")
