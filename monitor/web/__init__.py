"""The dashboard and the API. docs/dashboard.md describes them."""
