"""The panels that replay recipes and score them."""
