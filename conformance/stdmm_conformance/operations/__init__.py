"""The operations of the standard, each as one record."""
