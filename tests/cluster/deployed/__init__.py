"""An operator that can only run as its manifests say, with those manifests."""
