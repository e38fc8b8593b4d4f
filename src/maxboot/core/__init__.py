"""The steps that all methods share: validation, resampling and calibration."""
