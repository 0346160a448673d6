"""What every part may use: the special ids, checks of settings, devices and atomic writes."""
