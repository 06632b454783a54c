"""The only place that ties detection, policy, the store and the runtimes together."""
