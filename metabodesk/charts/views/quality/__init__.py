"""The Quality workspace: the verdict, then injections, batches and features."""
