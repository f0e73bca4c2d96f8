"""Where and when each recording was made: sites, deployments, zones and the sun."""
