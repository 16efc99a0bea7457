"""The numbers that reports and plots show."""
