"""Many nights of dreams, on the side."""
