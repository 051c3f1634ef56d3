"""Outlier detection by Hotelling's T² and Q (SPE), and the robust fit."""
