"""The display. It sees updates and sends commands, and knows neither OpenCL nor GNU Radio."""
