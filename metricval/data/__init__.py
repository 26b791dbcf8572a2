"""Tables to arrays: reshaping, joins, clustering and orientation."""
