"""Tables, reports and figures out, each file whole or not at all."""
