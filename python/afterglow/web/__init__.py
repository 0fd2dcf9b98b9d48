"""The page: a viewer in a browser, which is served by a second front of the sensor's service."""
