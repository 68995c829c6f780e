"""What the window knows: the document, the selection and the running jobs."""
