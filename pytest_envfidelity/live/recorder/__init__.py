"""Recording probes and captures: from plans, from older probes, through a proxy, or from an httpx client."""
