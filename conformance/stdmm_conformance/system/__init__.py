"""The process and its machine: optional packages, signals and exit statuses."""
