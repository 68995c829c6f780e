"""The pictures that justify each filter, imputation, normalization and transformation."""
