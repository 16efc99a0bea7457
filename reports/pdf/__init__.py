"""The sheets of the PDF report, and its files."""
