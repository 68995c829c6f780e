"""The raw signal behind the table."""
