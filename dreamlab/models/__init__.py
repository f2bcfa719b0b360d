"""The one door to litellm."""
