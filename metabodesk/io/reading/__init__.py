"""The parts of `read`: files to cells, cells to a table, and sheets joined to it."""
