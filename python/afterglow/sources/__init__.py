"""Where the commands get their samples: recordings, radios and the demo scene."""
