"""The panels that compare recipes and improve their prompts."""
