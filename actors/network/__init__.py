"""Links, routes, flows and each site's NIC."""
