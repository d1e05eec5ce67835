"""Probes of the host: disks, rights, ports, limits, leftovers and certificates. They only read."""
