"""Plan and run scoring: name resolution, batches, the cache and the executors."""
