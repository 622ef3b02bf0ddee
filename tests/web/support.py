def capture(url, timestamp, status="200", digest="ABC"):
    """A CDX line. Status `-` makes it a revisit."""
    mime = "warc/revisit" if status == "-" else "text/html"
    return f"key {str(timestamp).ljust(14, '0')} {url} {mime} {status} {digest} 100"
