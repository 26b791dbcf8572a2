"""Run each command, and print its result. Each function takes the command's name and options."""
