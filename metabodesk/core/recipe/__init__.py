"""What a recipe is made of, and what a step or an analysis is given."""
