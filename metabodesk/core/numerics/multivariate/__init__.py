"""Components, distances and trees."""
