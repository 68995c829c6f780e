"""Run quality: the figures behind the verdict, and the verdict."""
