"""Machines that run commands, read files and boot with parameters. They need a POSIX shell, not Python."""
