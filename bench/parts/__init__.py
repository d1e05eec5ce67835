"""The parts of the benchmark. Each measures one thing, and can be run alone."""
