"""One module a command: `command`, its `EXAMPLES`, and the options that it goes `WITHOUT`."""
