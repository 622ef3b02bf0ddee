"""A build's statistics, and the page that shows them."""
