"""Looking inside a model and intervening in it, from outside."""
