"""Array routines that several steps and analyses share."""
