"""Plain data and arithmetic that every other folder shares. It needs numpy alone."""
