"""Where signals come from. `opening.open_source` makes one kind of object, a `source.Source`, of each."""
