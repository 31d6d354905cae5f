"""What skflow assumes of GitHub, each tried by itself with the requests that skflow makes."""
