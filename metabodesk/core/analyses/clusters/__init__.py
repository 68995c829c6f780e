"""Groups that the data form by themselves. No label enters any of them."""
