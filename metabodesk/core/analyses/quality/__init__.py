"""Run quality: the metrics, and the verdict that sums them up."""
