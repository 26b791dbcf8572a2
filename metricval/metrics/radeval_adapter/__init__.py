"""Run RadEval's metrics under this package's rules for missing scores, batches and logs."""
