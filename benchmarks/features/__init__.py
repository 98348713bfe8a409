"""Every feature through every interface, at three sizes, beside a peer or a baseline."""
