"""From text files and workbooks to cells, and from cells to a feature table."""
