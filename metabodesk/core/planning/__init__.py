"""What comes before the measurement: simulation, run order and power."""
