"""A Jupyter workbench for agent memory."""
