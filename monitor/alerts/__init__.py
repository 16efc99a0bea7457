"""Incidents, and the delivery of their alerts. docs/alerts.md describes both."""
