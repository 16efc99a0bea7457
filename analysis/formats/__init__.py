"""The formats that a page can have, behind one interface: HTML, JSON and XML."""
