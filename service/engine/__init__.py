"""Everything between the routes and the models."""
