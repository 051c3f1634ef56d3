"""What happens to the rows between reading and fitting."""
