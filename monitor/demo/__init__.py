"""Four made-up sites, watched for five simulated months."""
