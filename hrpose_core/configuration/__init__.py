"""How settings are declared, checked and read from YAML. The launch file imports `schema`."""
