"""From the plan and the nodes' results to the report and its summary."""
