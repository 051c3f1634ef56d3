"""Figures: described once as charts, then drawn by Matplotlib or put in a page for Plotly."""
