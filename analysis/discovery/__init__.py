"""What leads from one page to others: its links, its key phrases, and the order of a crawl."""
