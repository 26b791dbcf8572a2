"""Write the demo set: synthetic pairs with their real BERTScore. Needs the `neural` extra."""

from pathlib import Path

import polars as pl

import metricval as mv

COLUMNS = ["study_id", "system", "reference", "candidate", "significant", "insignificant"]

pairs = mv.datasets.synthetic_pairs(studies=40, systems=3, seed=0).select(COLUMNS)
scored_pairs = mv.score(pairs, ["bertscore"], device="cpu", cache=False)
demo = scored_pairs.with_columns(pl.col("bertscore").round(6), synthetic=True)
demo.write_csv(Path(mv.datasets.__file__).with_name("demo.csv"))
